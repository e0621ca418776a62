/* The Mega's USB serial port at BAUD, 8N1, buffered both ways. Nothing here waits. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

void uart_start(void);
bool uart_has_input(void);
bool uart_read(uint8_t *byte);
uint8_t uart_room(void);
void uart_write(uint8_t byte); /* only where uart_room() allows it */
