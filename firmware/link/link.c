#include "link/link.h"

#include <stddef.h>

#include "link/clock.h"
#include "link/uart.h"

enum { SYNC_1 = 0xFF, SYNC_2 = 0xFE, OVERHEAD = 8, FRAME_TIMEOUT_MS = 20 };

/* Where each byte comes in a frame. The final sum follows the payload. */
enum { AT_SYNC_1, AT_SYNC_2, AT_LENGTH_LOW, AT_LENGTH_HIGH, AT_LENGTH_SUM, AT_TOPIC_LOW,
       AT_TOPIC_HIGH, AT_PAYLOAD };

static struct frame frame;
static uint16_t position, heard_at;
static uint8_t total; /* of a group of bytes and its sum, which must come to 255 */

void link_start(void) {
    clock_start();
    uart_start();
}

/* False if this byte cannot come next. */
static bool take(uint8_t byte) {
    total += byte;
    switch (position) {
    case AT_SYNC_1:
        return false; /* link_poll starts frames */
    case AT_SYNC_2:
        total = 0;
        return byte == SYNC_2;
    case AT_LENGTH_LOW:
        frame.length = byte;
        return true;
    case AT_LENGTH_HIGH:
        frame.length |= (uint16_t)byte << 8;
        return frame.length <= LINK_MAX_PAYLOAD;
    case AT_LENGTH_SUM:
        return total++ == 0xFF; /* which leaves 0 for the next group */
    case AT_TOPIC_LOW:
        frame.topic = byte;
        return true;
    case AT_TOPIC_HIGH:
        frame.topic |= (uint16_t)byte << 8;
        return true;
    default:
        if (position == AT_PAYLOAD + frame.length)
            return total == 0xFF;
        frame.payload[position - AT_PAYLOAD] = byte;
        return true;
    }
}

const struct frame *link_poll(void) {
    uint8_t byte;
    if (clock_since(heard_at) > FRAME_TIMEOUT_MS)
        position = AT_SYNC_1;
    if (!uart_read(&byte))
        return NULL;
    heard_at = clock_now();
    if (!take(byte)) {
        position = byte == SYNC_1 ? AT_SYNC_2 : AT_SYNC_1;
    } else if (position++ == AT_PAYLOAD + frame.length) {
        position = AT_SYNC_1;
        return &frame;
    }
    return NULL;
}

/* Returns the bytes' total. */
static uint8_t write_bytes(const void *bytes, uint8_t count) {
    uint8_t sum = 0;
    for (const uint8_t *byte = bytes; count--; byte++) {
        uart_write(*byte);
        sum += *byte;
    }
    return sum;
}

bool link_send(uint16_t topic, const void *payload, uint8_t length) {
    if (uart_room() < length + OVERHEAD)
        return false;
    const uint8_t header[] = {SYNC_1, SYNC_2, length, 0, ~length};
    write_bytes(header, sizeof header);
    uint8_t sum = write_bytes(&topic, sizeof topic);
    sum += write_bytes(payload, length);
    uart_write(~sum);
    return true;
}
