/* Servo pulses at 50 Hz on pins 22 to 33, timed by Timer 1. */
#pragma once

#include <stdint.h>

void pulses_start(void);

/* 0 is no pulses. One that has begun keeps its length. */
void pulses_set(uint8_t channel, uint16_t microseconds);
uint16_t pulses_get(uint8_t channel);
