/* The PWM bridge: servos have power only while the host keeps sending goals. The last ones hold
   for long enough that a supervisor can take over from a dead loop and lay the robot down. */
#include <avr/interrupt.h>
#include <avr/wdt.h>
#include <stdbool.h>
#include <stddef.h>

#include "link/clock.h"
#include "link/crc.h"
#include "link/link.h"
#include "pwm_bridge/feedback.h"
#include "pwm_bridge/protocol.h"
#include "pwm_bridge/pulses.h"

#define POWER_PIN _BV(PB6) /* pin 12, high for power; the bootloader blinks 13 */

static uint8_t status;
static uint16_t fed_at;
/* Kept through a reset, so that a request from before it cannot restore power either. */
static uint8_t epoch __attribute__((section(".noinit")));

static void cut_power(uint8_t why) {
    PORTB &= ~POWER_PIN;
    for (uint8_t channel = 0; channel < CHANNELS; channel++)
        pulses_set(channel, 0);
    status = why;
    epoch++;
}

/* The frame's payload if it is an undamaged message of this kind, or NULL. */
static const void *message_in(const struct frame *frame, uint16_t topic, uint8_t size) {
    if (frame->topic != topic || frame->length != size)
        return NULL;
    uint16_t crc = frame->payload[size - 2] | (uint16_t)frame->payload[size - 1] << 8;
    return crc == crc_of(frame->payload, size) ? frame->payload : NULL;
}

static bool in_range(const struct goals *goals) {
    for (uint8_t channel = 0; channel < CHANNELS; channel++) {
        uint16_t pulse = goals->pulses[channel];
        if (pulse && (pulse < MIN_PULSE_US || pulse > MAX_PULSE_US))
            return false;
    }
    return true;
}

static void follow(const struct goals *goals) {
    if (status != STATUS_DRIVING || !in_range(goals))
        return;
    for (uint8_t channel = 0; channel < CHANNELS; channel++)
        pulses_set(channel, goals->pulses[channel]);
    fed_at = clock_now();
}

static void answer(const struct request *request) {
    if (request->action == ACTION_ARM && request->epoch == epoch) {
        PORTB |= POWER_PIN;
        status = STATUS_DRIVING;
        fed_at = clock_now();
    } else if (request->action == ACTION_RELEASE) {
        cut_power(STATUS_RELEASED);
    }
    struct report report = {
        .version = VERSION, .sequence = request->sequence, .status = status, .epoch = epoch};
    for (uint8_t channel = 0; channel < CHANNELS; channel++) {
        report.pulses[channel] = pulses_get(channel);
        report.feedback[channel] = feedback_get(channel);
    }
    report.crc = crc_of(&report, sizeof report);
    link_send(TOPIC_REPORT, &report, sizeof report);
}

static void obey(const struct frame *frame) {
    const void *message;
    if ((message = message_in(frame, TOPIC_GOALS, sizeof(struct goals))))
        follow(message);
    else if ((message = message_in(frame, TOPIC_REQUEST, sizeof(struct request))))
        answer(message);
}

int main(void) {
    /* If this loop hangs, the reset lets the power pin go and its resistor pulls it low. */
    MCUSR = 0;
    wdt_enable(WDTO_15MS);
    cut_power(STATUS_BOOTED);
    DDRB |= POWER_PIN;
    link_start();
    feedback_start();
    pulses_start();
    sei();
    for (;;) {
        wdt_reset();
        if (status == STATUS_DRIVING && clock_since(fed_at) >= SILENCE_LIMIT_MS)
            cut_power(STATUS_TIMED_OUT);
        feedback_poll();
        const struct frame *frame = link_poll();
        if (frame)
            obey(frame);
    }
}
