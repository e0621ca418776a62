/* A period has six slots, each for two channels. In a slot the shorter pulse starts first and the
   longer one a little later, so no two edges are ever close. Each edge's interrupt comes early and
   waits for the exact tick, so other interrupts cannot move it. */
#include "pwm_bridge/pulses.h"

#include <avr/interrupt.h>
#include <util/atomic.h>

#include "pwm_bridge/protocol.h"

enum {
    TICKS_PER_US = F_CPU / 8 / 1000000,
    SLOT_TICKS = 20000UL * TICKS_PER_US / (CHANNELS / 2),
    STAGGER_TICKS = 100 * TICKS_PER_US,
    EARLY_TICKS = 10 * TICKS_PER_US, /* longer than any other interrupt and this one's entry */
    EDGES = 4,
};

/* Port A in the low byte and port C in the high one. */
static const uint16_t PINS[CHANNELS] = {0x01, 0x02, 0x04,   0x08,   0x10,   0x20,
                                        0x40, 0x80, 0x8000, 0x4000, 0x2000, 0x1000};

struct edge {
    uint16_t at;   /* Timer 1's count */
    uint16_t high; /* the pins from then on */
};

static volatile uint16_t widths[CHANNELS]; /* us */
static struct edge edges[EDGES];
static uint8_t next_edge, next_channel;

static inline uint16_t pin_of(uint8_t channel) { return widths[channel] ? PINS[channel] : 0; }

/* A channel without pulses still has its edges, at which no pin changes. */
static inline uint16_t ticks_of(uint8_t channel) {
    return (widths[channel] ? widths[channel] : MIN_PULSE_US) * TICKS_PER_US;
}

static inline void plan_slot(void) {
    uint8_t shorter = next_channel + (widths[next_channel + 1] < widths[next_channel]);
    uint8_t longer = shorter ^ 1;
    uint16_t start = edges[0].at + SLOT_TICKS;
    edges[0] = (struct edge){start, pin_of(shorter)};
    edges[1] = (struct edge){start + STAGGER_TICKS, pin_of(shorter) | pin_of(longer)};
    edges[2] = (struct edge){start + ticks_of(shorter), pin_of(longer)};
    edges[3] = (struct edge){start + STAGGER_TICKS + ticks_of(longer), 0};
    next_edge = 0;
    next_channel = next_channel + 2 < CHANNELS ? next_channel + 2 : 0;
}

ISR(TIMER1_COMPA_vect) {
    const struct edge edge = edges[next_edge];
    while ((int16_t)(TCNT1 - edge.at) < 0) {
    }
    PORTA = edge.high;
    PORTC = edge.high >> 8;
    if (++next_edge == EDGES)
        plan_slot();
    OCR1A = edges[next_edge].at - EARLY_TICKS;
}

void pulses_start(void) {
    DDRA = 0xFF;
    DDRC = 0xF0;
    TCCR1A = 0;
    TCCR1B = _BV(CS11); /* free-running at F_CPU / 8 */
    edges[0].at = TCNT1;
    plan_slot();
    OCR1A = edges[0].at - EARLY_TICKS;
    TIFR1 = _BV(OCF1A);
    TIMSK1 = _BV(OCIE1A);
}

void pulses_set(uint8_t channel, uint16_t microseconds) {
    ATOMIC_BLOCK(ATOMIC_RESTORESTATE) { widths[channel] = microseconds; }
}

uint16_t pulses_get(uint8_t channel) { return widths[channel]; }
