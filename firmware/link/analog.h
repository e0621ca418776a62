/* The analogue inputs A0 to A15, against the 5 V supply. A conversion takes 104 us. */
#pragma once

#include <avr/io.h>
#include <stdbool.h>

static inline void analog_convert(uint8_t input) {
    ADCSRB = input < 8 ? 0 : _BV(MUX5);
    ADMUX = _BV(REFS0) | input % 8;
    ADCSRA = _BV(ADEN) | _BV(ADSC) | _BV(ADPS2) | _BV(ADPS1) | _BV(ADPS0); /* at 125 kHz */
}

static inline bool analog_busy(void) { return ADCSRA & _BV(ADSC); }
