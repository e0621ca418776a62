#include "pwm_bridge/feedback.h"

#include "link/analog.h"
#include "pwm_bridge/protocol.h"

static uint16_t counts[CHANNELS];
static uint8_t converting;

static void convert(uint8_t channel) {
    converting = channel;
    analog_convert(channel);
}

void feedback_start(void) { convert(0); }

void feedback_poll(void) {
    if (analog_busy())
        return;
    counts[converting] = ADC;
    convert(converting + 1 < CHANNELS ? converting + 1 : 0);
}

uint16_t feedback_get(uint8_t channel) { return counts[channel]; }
