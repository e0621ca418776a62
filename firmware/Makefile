# make                                     build the PWM bridge and the leg board
# make flash PORT=/dev/ttyACM0             write the PWM bridge to an Arduino Mega 2560
# make flash-leg-board PORT=/dev/ttyACM0   write the leg board to one
# make simulator                           build the simavr wrapper that the tests load

BUILD ?= build
PORT ?= /dev/ttyACM0

WARNINGS = -std=gnu11 -Wall -Wextra -Werror
AVR_FLAGS = $(WARNINGS) -mmcu=atmega2560 -DF_CPU=16000000UL -O2 -I.

.PHONY: all flash flash-leg-board simulator clean
all: $(BUILD)/pwm_bridge.hex $(BUILD)/leg_board.hex
simulator: $(BUILD)/mega.so

$(BUILD)/pwm_bridge.elf: $(wildcard link/* pwm_bridge/*) Makefile | $(BUILD)
	avr-gcc $(AVR_FLAGS) -DBAUD=500000UL -DLINK_MAX_PAYLOAD=64 -o $@ $(filter %.c,$^)

# At 57600 baud the Mega's USB chip runs 2.1 % fast, and BAUD_TOL lets us choose the same divider.
$(BUILD)/leg_board.elf: $(wildcard link/* leg_board/*) Makefile | $(BUILD)
	avr-gcc $(AVR_FLAGS) -DBAUD=57600UL -DBAUD_TOL=3 -DLINK_MAX_PAYLOAD=64 -o $@ $(filter %.c,$^)

$(BUILD)/%.hex: $(BUILD)/%.elf
	avr-objcopy -O ihex -j .text -j .data $< $@

flash: $(BUILD)/pwm_bridge.hex
flash-leg-board: $(BUILD)/leg_board.hex
flash flash-leg-board:
	avrdude -p atmega2560 -c wiring -P $(PORT) -b 115200 -D -U flash:w:$^:i

$(BUILD)/mega.so: simulator/mega.c Makefile | $(BUILD)
	$(CC) $(WARNINGS) -O2 -shared -fPIC -isystem /usr/include/simavr -o $@ $< -lsimavr -lelf

$(BUILD):
	mkdir -p $@

clean:
	rm -rf $(BUILD)
