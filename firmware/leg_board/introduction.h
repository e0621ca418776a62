/* The answer to a request for the topics, which is longer than the port's buffer. */
#pragma once

void introduction_start(void);

/* Sends the next part, if there is one and the port has room. */
void introduction_poll(void);
