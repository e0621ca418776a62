/* DyRET's actuator shield, version 1.2. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { RETRACT = -1, COAST = 0, EXTEND = 1 };

void shield_start(void);
void shield_drive(uint8_t actuator, int8_t direction);
bool shield_switch_open(uint8_t actuator); /* pressed, or its wire is broken */

/* The encoder's reading, 0 to 1023. Each call starts the next actuator's conversion, so they
   must be read in turn, from the first. */
uint16_t shield_encoder(uint8_t actuator);
