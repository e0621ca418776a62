#include "pwm_bridge/feedback.h"

#include <avr/io.h>

#include "pwm_bridge/protocol.h"

static uint16_t counts[CHANNELS];
static uint8_t converting;

static void convert(uint8_t channel) {
    converting = channel;
    ADCSRB = channel < 8 ? 0 : _BV(MUX5);
    ADMUX = _BV(REFS0) | channel % 8; /* against the 5 V supply */
    ADCSRA = _BV(ADEN) | _BV(ADSC) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0); /* at 125 kHz */
}

void feedback_start(void) { convert(0); }

void feedback_poll(void) {
    if (ADCSRA & _BV(ADSC))
        return;
    counts[converting] = ADC;
    convert(converting + 1 < CHANNELS ? converting + 1 : 0);
}

uint16_t feedback_get(uint8_t channel) { return counts[channel]; }
