/* DyRET's leg board: it moves only when asked, and only while the host answers. */
#include <avr/interrupt.h>
#include <avr/sleep.h>
#include <avr/wdt.h>
#include <math.h>
#include <stddef.h>
#include <util/delay.h>

#include "leg_board/actuator.h"
#include "leg_board/introduction.h"
#include "leg_board/memory.h"
#include "leg_board/protocol.h"
#include "leg_board/shield.h"
#include "link/clock.h"
#include "link/link.h"
#include "link/uart.h"

enum { FEMUR_CAP_MM = 50, TIBIA_CAP_MM = 95, LONGEST_MM = 105, SENSOR_START_MS = 30 };
_Static_assert((int)STEP_MS == (int)ACTUATORS, "each millisecond steps one actuator");

static struct actuator actuators[ACTUATORS];
static bool host_present;
static uint16_t heard_at;

static void for_all(void (*action)(struct actuator *)) {
    for (uint8_t i = 0; i < ACTUATORS; i++)
        action(&actuators[i]);
}

static bool holds_lengths(const struct command *command) {
    for (uint8_t i = 0; i < command->count; i++)
        if (!(command->values[i] >= 0 && command->values[i] <= LONGEST_MM)) /* NaN is neither */
            return false;
    return command->count == 1 || command->count == 2 || command->count == ACTUATORS;
}

static void aim(const struct command *command) {
    for (uint8_t i = 0; i < ACTUATORS; i++) {
        float cap = i % 2 ? TIBIA_CAP_MM : FEMUR_CAP_MM;
        float length = fmin(command->values[i % (uint8_t)command->count], cap);
        actuator_aim(&actuators[i], lround(length * COUNTS_PER_MM));
    }
}

/* A host that sends nonsense is not one to keep moving for. */
static void follow(const struct command *command, uint16_t size) {
    const float first = command->values[0];
    if (command->count > ACTUATORS ||
        size != offsetof(struct command, values) + command->count * sizeof(float))
        for_all(actuator_stop);
    else if (command->count == 0)
        for_all(actuator_clear_stall);
    else if (command->count == 1 && first <= -1 && isfinite(first))
        for_all(actuator_home);
    else if (holds_lengths(command))
        aim(command);
    else
        for_all(actuator_stop);
}

static void obey(const struct frame *frame) {
    if (frame->topic == TOPIC_PUBLISHER) {
        introduction_start();
    } else if (frame->topic == TOPIC_TIME && frame->length == sizeof(struct time)) {
        host_present = true;
        heard_at = clock_now();
    } else if (frame->topic == TOPIC_COMMAND && host_present) {
        follow((const struct command *)frame->payload, frame->length);
    }
}

/* Asking for the time is how a board hears from any rosserial host. */
static void report(void) {
    struct state state;
    for (uint8_t i = 0; i < ACTUATORS; i++) {
        const struct actuator *actuator = &actuators[i];
        state.positions[i] = actuator->known ? actuator->position / (float)COUNTS_PER_MM : NAN;
        state.pwm[i] = actuator->drive == COAST ? 0 : 255;
        state.raw[i] = actuator->raw;
        state.status[i] = actuator_status(actuator);
    }
    link_send(TOPIC_TIME, &(struct time){0}, sizeof(struct time));
    link_send(TOPIC_STATE, &state, sizeof state);
}

static void each_millisecond(void) {
    static uint8_t turn, since_report;
    static bool allowed;
    if (host_present && clock_since(heard_at) >= SILENCE_LIMIT_MS) {
        host_present = false;
        for_all(actuator_stop);
    }
    if (turn == 0)
        allowed = memory_step(actuators);
    actuator_step(&actuators[turn], shield_encoder(turn), shield_switch_open(turn), allowed);
    shield_drive(turn, actuators[turn].drive);
    turn = (turn + 1) % ACTUATORS;
    introduction_poll();
    if (++since_report == STATE_PERIOD_MS) {
        since_report = 0;
        report();
    }
}

int main(void) {
    /* If this loop hangs, the reset lets the enable pins go and their resistors pull them low. */
    MCUSR = 0;
    wdt_enable(WDTO_60MS);
    _delay_ms(SENSOR_START_MS);
    shield_start();
    for (uint8_t i = 0; i < ACTUATORS; i++)
        actuators[i].raw = shield_encoder(i);
    memory_recall(actuators);
    link_start();
    sei();
    for (uint16_t done = clock_now();;) {
        wdt_reset();
        const struct frame *frame = link_poll();
        if (frame)
            obey(frame);
        if (done != clock_now()) {
            done++;
            each_millisecond();
        } else if (!uart_has_input()) {
            sleep_mode();
        }
    }
}
