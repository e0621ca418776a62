/* The bridge's messages, as robotd/devices/pwm_bridge/protocol.py has them.
   The AVR is little-endian and pads nothing, so these are the bytes on the wire. */
#pragma once

#include <stdint.h>

enum { VERSION = 1, CHANNELS = 12, SILENCE_LIMIT_MS = 1000 };
enum { MIN_PULSE_US = 500, MAX_PULSE_US = 2500 };
enum { TOPIC_REQUEST = 110, TOPIC_GOALS = 111, TOPIC_REPORT = 135 };
enum { ACTION_REPORT, ACTION_ARM, ACTION_RELEASE };
enum { STATUS_BOOTED, STATUS_RELEASED, STATUS_TIMED_OUT, STATUS_DRIVING };

struct request {
    uint8_t action, sequence, epoch;
    uint16_t crc;
};

struct goals {
    uint16_t pulses[CHANNELS]; /* us; 0 is none */
    uint16_t crc;
};

struct report {
    uint8_t version, sequence, status, epoch;
    uint16_t pulses[CHANNELS];
    uint16_t feedback[CHANNELS];
    uint16_t crc;
};
