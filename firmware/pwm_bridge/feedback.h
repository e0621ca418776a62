/* The servos' feedback wires on A0 to A11, each converted about every 1.5 ms. */
#pragma once

#include <stdint.h>

void feedback_start(void);
void feedback_poll(void);
uint16_t feedback_get(uint8_t channel); /* 0 to 1023 for 0 to 5 V */
