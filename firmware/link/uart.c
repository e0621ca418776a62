#include "link/uart.h"

#include <avr/interrupt.h>
#include <util/setbaud.h>

/* With 256 bytes the indices wrap by themselves, and each is written from one side only. */
struct ring {
    uint8_t bytes[256];
    uint8_t head, tail;
};

static volatile struct ring received, unsent;

ISR(USART0_RX_vect) {
    uint8_t byte = UDR0, head = received.head;
    if ((uint8_t)(head + 1) != received.tail) {
        received.bytes[head] = byte;
        received.head = head + 1;
    }
}

ISR(USART0_UDRE_vect) {
    if (unsent.tail == unsent.head)
        UCSR0B &= ~_BV(UDRIE0);
    else
        UDR0 = unsent.bytes[unsent.tail++];
}

void uart_start(void) {
    UCSR0A = USE_2X << U2X0;
    UCSR0C = _BV(UCSZ01) | _BV(UCSZ00);
    UBRR0 = UBRR_VALUE;
    UCSR0B = _BV(RXCIE0) | _BV(RXEN0) | _BV(TXEN0);
}

bool uart_has_input(void) { return received.tail != received.head; }

bool uart_read(uint8_t *byte) {
    if (!uart_has_input())
        return false;
    *byte = received.bytes[received.tail];
    received.tail++;
    return true;
}

uint8_t uart_room(void) { return unsent.tail - unsent.head - 1; }

void uart_write(uint8_t byte) {
    unsent.bytes[unsent.head] = byte;
    unsent.head++;
    UCSR0B |= _BV(UDRIE0);
}
