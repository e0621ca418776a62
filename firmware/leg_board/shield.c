#include "leg_board/shield.h"

#include <avr/io.h>

#include "leg_board/protocol.h"
#include "link/analog.h"

/* Each port's registers are in this order. */
struct port {
    uint8_t input, is_output, output;
};

struct pin {
    volatile struct port *port;
    uint8_t mask;
};

#define P(letter, bit) {(volatile struct port *)&PIN##letter, _BV(bit)}

static const struct channel {
    struct pin enable, retract, end_switch, switch_return;
    uint8_t encoder;
} channels[ACTUATORS] = {
    {P(B, 5), P(C, 3), P(A, 3), P(A, 1), 2},  /* pins 11, 34, 25, 23 */
    {P(B, 4), P(C, 1), P(A, 7), P(A, 5), 3},  /* 10, 36, 29, 27 */
    {P(H, 4), P(L, 7), P(C, 4), P(C, 6), 6},  /* 7, 42, 33, 31 */
    {P(H, 3), P(L, 5), P(C, 0), P(C, 2), 7},  /* 6, 44, 37, 35 */
    {P(E, 3), P(L, 3), P(G, 0), P(G, 2), 8},  /* 5, 46, 41, 39 */
    {P(G, 5), P(L, 1), P(L, 4), P(L, 6), 9},  /* 4, 48, 45, 43 */
    {P(E, 5), P(B, 3), P(L, 0), P(L, 2), 10}, /* 3, 50, 49, 47 */
    {P(E, 4), P(B, 1), P(B, 0), P(B, 2), 11}, /* 2, 52, 53, 51 */
};

static void set(const struct pin *pin, bool high) {
    if (high)
        pin->port->output |= pin->mask;
    else
        pin->port->output &= ~pin->mask;
}

static void make_output(const struct pin *pin) { pin->port->is_output |= pin->mask; }

void shield_start(void) {
    for (const struct channel *channel = channels; channel < channels + ACTUATORS; channel++) {
        make_output(&channel->enable);
        make_output(&channel->retract);
        make_output(&channel->switch_return);
        set(&channel->end_switch, true); /* the pull-up */
    }
    analog_convert(channels[0].encoder);
}

void shield_drive(uint8_t actuator, int8_t direction) {
    if (direction != COAST)
        set(&channels[actuator].retract, direction == RETRACT);
    set(&channels[actuator].enable, direction != COAST);
}

bool shield_switch_open(uint8_t actuator) {
    const struct pin *pin = &channels[actuator].end_switch;
    return pin->port->input & pin->mask;
}

uint16_t shield_encoder(uint8_t actuator) {
    while (analog_busy())
        continue;
    uint16_t reading = ADC;
    analog_convert(channels[(actuator + 1) % ACTUATORS].encoder);
    return reading;
}
