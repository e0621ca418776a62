#include "leg_board/actuator.h"

#include <stdlib.h>

#include "leg_board/protocol.h"
#include "leg_board/shield.h"

enum {
    COUNTS_PER_TURN = 1024,
    NEAR = COUNTS_PER_MM / 4,     /* a target this close starts no move */
    ARRIVED = COUNTS_PER_MM / 10, /* the motor coasts from here */
    PROGRESS = COUNTS_PER_MM / 10,
    SWITCH_ZONE = COUNTS_PER_MM,  /* a healthy switch trips only below this */
    BACK_OFF = 2 * COUNTS_PER_MM, /* and lets go within this */
    LARGEST_STEP = 32,            /* a motor makes 4, but a reading taken in the wrap is anything */
    UNSEEN_STEP = 8,              /* more, for each reading that was passed over */
    STALL_STEPS = 1000 / STEP_MS,
    DOUBT_STEPS = 200 / STEP_MS,
    PAUSE_STEPS = 100 / STEP_MS,
};

int16_t counts_between(uint16_t from, uint16_t to) {
    return (int16_t)((from - to + COUNTS_PER_TURN / 2) % COUNTS_PER_TURN) - COUNTS_PER_TURN / 2;
}

/* Only a change of heading restarts the stall timer, so commands cannot keep it from running out. */
static void begin(struct actuator *a, uint8_t task, int8_t heading) {
    if (heading != a->heading) {
        a->mark = a->position;
        a->effort = 0;
        a->pause = PAUSE_STEPS;
    }
    a->task = task;
    a->heading = heading;
}

static void back_off(struct actuator *a, uint8_t task) {
    a->target = a->position + BACK_OFF;
    begin(a, task, EXTEND);
}

static void fail(struct actuator *a, uint8_t fault) {
    a->fault = fault;
    a->task = IDLE;
    a->effort = 0;
}

void actuator_stop(struct actuator *a) { a->task = IDLE; }

void actuator_clear_stall(struct actuator *a) {
    if (a->fault == STATUS_ERROR)
        a->fault = 0;
}

void actuator_aim(struct actuator *a, int32_t target) {
    a->task = IDLE;
    a->target = target;
    if (a->known && !a->fault && labs(target - a->position) > NEAR)
        begin(a, MOVING, target > a->position ? EXTEND : RETRACT);
}

void actuator_home(struct actuator *a) {
    if (a->task >= LEAVING)
        return;
    a->known = false;
    a->fault = 0;
    if (a->pressed)
        back_off(a, LEAVING);
    else
        begin(a, SEEKING, RETRACT);
}

static void measure(struct actuator *a, uint16_t raw, bool switch_open) {
    if (switch_open == a->was_open) /* twice in a row, as the motor's wires run beside it */
        a->pressed = switch_open;
    a->was_open = switch_open;
    int16_t step = counts_between(a->raw, raw);
    if (abs(step) > LARGEST_STEP + UNSEEN_STEP * a->doubts) {
        if (++a->doubts < DOUBT_STEPS)
            return;
        a->known = false;
        fail(a, STATUS_ERROR);
    }
    a->doubts = 0;
    a->raw = raw;
    a->position += step;
}

static void decide(struct actuator *a) {
    switch (a->task) {
    case MOVING:
        if (a->heading == RETRACT && a->pressed && a->position > SWITCH_ZONE)
            fail(a, STATUS_BAD_SWITCH);
        else if (a->heading == EXTEND ? a->position >= a->target - ARRIVED
                                      : a->position <= a->target + ARRIVED || a->pressed)
            a->task = IDLE;
        break;
    case SEEKING:
        if (a->pressed) {
            a->position = 0;
            back_off(a, PROVING);
        }
        break;
    case LEAVING:
    case PROVING:
        if (a->pressed) {
            if (a->position > a->target)
                fail(a, STATUS_BAD_SWITCH);
        } else if (a->task == LEAVING) {
            begin(a, SEEKING, RETRACT);
        } else {
            a->known = true;
            a->task = IDLE;
        }
    }
}

static void check_progress(struct actuator *a) {
    if (a->heading == EXTEND ? a->position >= a->mark + PROGRESS
                             : a->position <= a->mark - PROGRESS) {
        a->mark = a->position;
        a->effort = 0;
    } else if (++a->effort >= STALL_STEPS) {
        fail(a, STATUS_ERROR);
    }
}

void actuator_step(struct actuator *a, uint16_t raw, bool switch_open, bool allowed) {
    measure(a, raw, switch_open);
    if (a->drive != COAST)
        check_progress(a);
    decide(a);
    if (a->pause)
        a->pause--;
    a->drive = a->task != IDLE && allowed && !a->pause ? a->heading : COAST;
}

uint8_t actuator_status(const struct actuator *a) {
    if (a->fault)
        return a->fault;
    if (a->task != IDLE)
        return a->task == MOVING ? STATUS_RUNNING : STATUS_HOMING;
    return a->known ? STATUS_RESTING : STATUS_UNHOMED;
}
