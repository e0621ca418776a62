#include "leg_board/memory.h"

#include <avr/eeprom.h>
#include <stdlib.h>

#include "leg_board/protocol.h"
#include "link/crc.h"

enum { VALID = 0xA1, STRUCK_OUT = 0xFF }; /* the first byte of a slot; the 1 is the format */
enum { SLOT_SIZE = 64, SLOTS = (E2END + 1) / SLOT_SIZE }; /* used in turn, to spread the wear */
enum { TOLERANCE = 48, SETTLING_STEPS = 200 / STEP_MS };  /* the counts are 0.1 mm */

static struct record {
    struct entry {
        int32_t position;
        uint16_t raw;
        bool known;
    } entries[ACTUATORS];
    uint16_t crc;
} record;
_Static_assert(sizeof record < SLOT_SIZE, "a record follows its slot's first byte");

static uint8_t slot, resting, written;
static bool valid;

static uint8_t *start_of_slot(void) { return (uint8_t *)(slot * SLOT_SIZE); }

static bool matches(const struct actuator *actuators) {
    for (uint8_t i = 0; i < ACTUATORS; i++) {
        const struct entry *entry = &record.entries[i];
        if (entry->known && abs(counts_between(entry->raw, actuators[i].raw)) > TOLERANCE)
            return false;
    }
    return true;
}

void memory_recall(struct actuator *actuators) {
    for (slot = SLOTS - 1; slot && eeprom_read_byte(start_of_slot()) != VALID; slot--)
        continue;
    valid = eeprom_read_byte(start_of_slot()) == VALID;
    eeprom_read_block(&record, start_of_slot() + 1, sizeof record);
    if (!valid || record.crc != crc_of(&record, sizeof record) || !matches(actuators))
        return;
    for (uint8_t i = 0; i < ACTUATORS; i++) {
        const struct entry *entry = &record.entries[i];
        actuators[i].position = entry->position + counts_between(entry->raw, actuators[i].raw);
        actuators[i].known = entry->known;
    }
}

static bool out_of_date(const struct actuator *actuators) {
    for (uint8_t i = 0; i < ACTUATORS; i++)
        if (actuators[i].known != record.entries[i].known)
            return true;
    return !matches(actuators);
}

static void write_next_byte(const struct actuator *actuators) {
    if (!written) {
        for (uint8_t i = 0; i < ACTUATORS; i++)
            record.entries[i] =
                (struct entry){actuators[i].position, actuators[i].raw, actuators[i].known};
        record.crc = crc_of(&record, sizeof record);
    }
    valid = written == sizeof record;
    if (valid)
        eeprom_write_byte(start_of_slot(), VALID);
    else
        eeprom_update_byte(start_of_slot() + 1 + written, ((uint8_t *)&record)[written]);
    written++;
}

bool memory_step(const struct actuator *actuators) {
    bool busy = false;
    for (uint8_t i = 0; i < ACTUATORS; i++)
        busy |= actuators[i].task != IDLE;
    if (!eeprom_is_ready())
        return false;
    if (valid) {
        if (busy || out_of_date(actuators)) {
            eeprom_write_byte(start_of_slot(), STRUCK_OUT);
            slot = (slot + 1) % SLOTS;
            valid = false;
            resting = written = 0;
        }
        return false;
    }
    if (busy)
        resting = written = 0;
    else if (resting < SETTLING_STEPS)
        resting++;
    else
        write_next_byte(actuators);
    return busy;
}
