/* The lengths in EEPROM, so that they outlast a reset or a power cut without any homing.

   The screws hold without power. A record is written once all of them rest, and struck out before
   any motor runs, so a power cut in the middle of a move leaves none. */
#pragma once

#include "leg_board/actuator.h"

/* Gives the actuators their recorded lengths, if each one's `raw` is as it was then. */
void memory_recall(struct actuator *actuators);

/* Every STEP_MS; never waits. Returns whether motors may run. */
bool memory_step(const struct actuator *actuators);
