# make                           build the PWM bridge
# make flash PORT=/dev/ttyACM0   write it to an Arduino Mega 2560
# make simulator                 build the simavr wrapper that the tests load

BUILD ?= build
PORT ?= /dev/ttyACM0

WARNINGS = -std=gnu11 -Wall -Wextra -Werror
AVR_FLAGS = $(WARNINGS) -mmcu=atmega2560 -DF_CPU=16000000UL -O2 -I.

.PHONY: all flash simulator clean
all: $(BUILD)/pwm_bridge.hex
simulator: $(BUILD)/mega.so

$(BUILD)/pwm_bridge.elf: $(wildcard link/* pwm_bridge/*) Makefile | $(BUILD)
	avr-gcc $(AVR_FLAGS) -DBAUD=500000UL -DLINK_MAX_PAYLOAD=64 -o $@ $(filter %.c,$^)

$(BUILD)/%.hex: $(BUILD)/%.elf
	avr-objcopy -O ihex -j .text -j .data $< $@

flash: $(BUILD)/pwm_bridge.hex
	avrdude -p atmega2560 -c wiring -P $(PORT) -b 115200 -D -U flash:w:$<:i

$(BUILD)/mega.so: simulator/mega.c Makefile | $(BUILD)
	$(CC) $(WARNINGS) -O2 -shared -fPIC -isystem /usr/include/simavr -o $@ $< -lsimavr -lelf

$(BUILD):
	mkdir -p $@

clean:
	rm -rf $(BUILD)
