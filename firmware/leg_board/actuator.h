/* One actuator's length and what it should do next. No pin is touched here. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { COUNTS_PER_MM = 448, STEP_MS = 8 };

enum task {
    IDLE,
    MOVING,
    /* Homing. A broken wire reads as pressed for ever, so a zero counts once the switch lets go. */
    LEAVING,
    SEEKING,
    PROVING,
};

struct actuator {
    int32_t position; /* counts from where the switch trips, if `known` */
    int32_t target;   /* or, while homing, how far it may go before the switch must let go */
    int32_t mark;     /* where it last made progress */
    uint16_t raw;
    bool known, was_open, pressed;
    uint8_t task;
    uint8_t fault;     /* 0, STATUS_ERROR or STATUS_BAD_SWITCH */
    int8_t heading;    /* of the present or the last move */
    int8_t drive;      /* what the motor is given */
    uint8_t effort;    /* steps driven since `mark` */
    uint8_t pause;     /* steps still to coast before reversing */
    uint8_t doubts;    /* impossible readings in a row */
};

/* How far an encoder has turned outwards, by the shorter way round. */
int16_t counts_between(uint16_t from, uint16_t to);

void actuator_aim(struct actuator *actuator, int32_t target);
void actuator_home(struct actuator *actuator);
void actuator_stop(struct actuator *actuator);
void actuator_clear_stall(struct actuator *actuator);

/* Every STEP_MS. Sets `drive`, which stays COAST unless `allowed`. */
void actuator_step(struct actuator *actuator, uint16_t raw, bool switch_open, bool allowed);

uint8_t actuator_status(const struct actuator *actuator);
