#include "leg_board/introduction.h"

#include "leg_board/protocol.h"
#include "link/link.h"

/* A ROS string is its length and then its letters, with no end mark. */
#define TEXT(literal) struct { uint32_t length; char letters[sizeof literal - 1]; }
#define SAYING(literal) {sizeof literal - 1, literal}
#define TOPIC_INFO(variable, id, name, type, md5)                                                  \
    static const struct { uint16_t a; TEXT(name) b; TEXT(type) c; TEXT(md5) d; int32_t e; }        \
    variable = {id, SAYING(name), SAYING(type), SAYING(md5), LINK_MAX_PAYLOAD}

#define GREETING "robotd leg board 1"
enum { LEVEL_INFO = 1 };

static const struct { uint8_t level; TEXT(GREETING) text; } greeting = {LEVEL_INFO, SAYING(GREETING)};
TOPIC_INFO(state, TOPIC_STATE, "dyret/actuator_board/state", "dyret_hardware/ActuatorBoardState",
           "1437af6ec742aac6aca7e263f6dae06d");
TOPIC_INFO(command, TOPIC_COMMAND, "dyret/actuator_board/command",
           "dyret_hardware/ActuatorBoardCommand", "3d38d684f1da83a97953821045e0f85c");

static const struct part {
    uint16_t topic;
    const void *payload;
    uint8_t length;
} parts[] = {
    {TOPIC_LOG, &greeting, sizeof greeting},
    {TOPIC_PUBLISHER, &state, sizeof state},
    {TOPIC_SUBSCRIBER, &command, sizeof command},
};
enum { PARTS = sizeof parts / sizeof *parts };

static uint8_t next = PARTS;

void introduction_start(void) { next = 0; }

void introduction_poll(void) {
    if (next < PARTS && link_send(parts[next].topic, parts[next].payload, parts[next].length))
        next++;
}
