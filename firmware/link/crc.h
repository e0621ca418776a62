#pragma once

#include <util/crc16.h>

/* Of a structure without its last field, which is where the CRC goes. */
static inline uint16_t crc_of(const void *message, uint8_t size) {
    uint16_t crc = 0xFFFF;
    for (const uint8_t *byte = message; size-- > sizeof crc; byte++)
        crc = _crc_xmodem_update(crc, *byte);
    return crc;
}
