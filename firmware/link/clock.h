/* Milliseconds from Timer 0. They wrap after 65 s, so only differences mean anything. */
#pragma once

#include <stdint.h>

void clock_start(void);
uint16_t clock_now(void);

static inline uint16_t clock_since(uint16_t then) { return clock_now() - then; }
