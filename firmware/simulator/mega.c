/* An Arduino Mega in simavr, as a library that a test steps through simulated time. */
#include <stdlib.h>

#include "avr_adc.h"
#include "avr_eeprom.h"
#include "avr_extint.h"
#include "avr_ioport.h"
#include "avr_uart.h"
#include "sim_avr.h"
#include "sim_elf.h"

enum { FREQUENCY = 16000000, SUPPLY_MV = 5000, ANALOG_INPUTS = 16 };
/* Addresses in the ATmega2560's data space. */
enum { DDRA = 0x21, PORTA = 0x22, PORT_SPACING = 3, ADCSRB = 0x7B, ADMUX = 0x7C, MUX5 = 0x08 };
enum { WATCHED_PORTS = 3, EEPROM_SIZE = 4096, UPPER_INPUTS_MUX = 0x20 };

struct mega {
    avr_t *avr;
    uint32_t pins; /* driven high: ports A, B and C from the low byte */
    int sent;      /* the byte that the UART has just sent, or -1 */
    uint32_t millivolts[ANALOG_INPUTS];
};

static avr_irq_t *uart_irq(avr_t *avr, int irq) {
    return avr_io_getirq(avr, AVR_IOCTL_UART_GETIRQ('0'), irq);
}

static void on_sent(avr_irq_t *irq, uint32_t byte, void *mega) {
    (void)irq;
    ((struct mega *)mega)->sent = byte;
}

/* simavr 1.6 stores only eight analogue inputs, so A8 to A15 share theirs with A0 to A7, and each
   gets its voltage as its conversion starts. */
static void share_analog_inputs(avr_t *avr) {
    for (avr_io_t *io = avr->io_port; io; io = io->next)
        if (io->irq_ioctl_get == AVR_IOCTL_ADC_GETIRQ)
            for (int input = 0; input < 8; input++)
                ((avr_adc_t *)io)->muxmode[UPPER_INPUTS_MUX + input] =
                    (avr_adc_mux_t)AVR_ADC_SINGLE(input);
}

static void on_conversion(avr_irq_t *irq, uint32_t mux, void *context) {
    (void)irq, (void)mux;
    struct mega *mega = context;
    int shared = mega->avr->data[ADMUX] % 8;
    int input = shared + (mega->avr->data[ADCSRB] & MUX5 ? 8 : 0);
    avr_raise_irq(avr_io_getirq(mega->avr, AVR_IOCTL_ADC_GETIRQ, shared), mega->millivolts[input]);
}

static uint32_t pins_of(const avr_t *avr) {
    uint32_t pins = 0;
    for (int port = 0; port < WATCHED_PORTS; port++) {
        const uint8_t *data = avr->data + port * PORT_SPACING;
        pins |= (uint32_t)(data[DDRA] & data[PORTA]) << 8 * port;
    }
    return pins;
}

static void skip_the_sleep(avr_t *avr, avr_cycle_count_t cycles) { (void)avr, (void)cycles; }

struct mega *mega_open(const char *elf) {
    elf_firmware_t firmware = {0};
    if (elf_read_firmware(elf, &firmware))
        return NULL;
    struct mega *mega = calloc(1, sizeof *mega);
    avr_t *avr = mega->avr = avr_make_mcu_by_name("atmega2560");
    avr_init(avr);
    avr->sleep = skip_the_sleep;
    for (int line = 0; line < 8; line++) /* or a low interrupt pin is polled in every cycle */
        avr_extint_set_strict_lvl_trig(avr, line, 0);
    firmware.frequency = FREQUENCY;
    firmware.vcc = firmware.avcc = SUPPLY_MV;
    avr_load_firmware(avr, &firmware);
    uint32_t no_console_or_sleep = 0;
    avr_ioctl(avr, AVR_IOCTL_UART_SET_FLAGS('0'), &no_console_or_sleep);
    avr_irq_register_notify(uart_irq(avr, UART_IRQ_OUTPUT), on_sent, mega);
    share_analog_inputs(avr);
    avr_irq_register_notify(avr_io_getirq(avr, AVR_IOCTL_ADC_GETIRQ, ADC_IRQ_OUT_TRIGGER),
                            on_conversion, mega);
    return mega;
}

/* Runs until `cycle`, a pin's change or a byte from the UART. Returns the cycle, or 0 on a crash. */
uint64_t mega_run(struct mega *mega, uint64_t cycle) {
    uint32_t pins = mega->pins;
    mega->sent = -1;
    while (mega->avr->cycle < cycle && mega->pins == pins && mega->sent < 0) {
        int state = avr_run(mega->avr);
        if (state == cpu_Crashed || state == cpu_Done)
            return 0;
        mega->pins = pins_of(mega->avr);
    }
    return mega->avr->cycle;
}

uint32_t mega_pins(const struct mega *mega) { return mega->pins; }

int mega_sent(const struct mega *mega) { return mega->sent; }

void mega_receive(struct mega *mega, uint8_t byte) {
    avr_raise_irq(uart_irq(mega->avr, UART_IRQ_INPUT), byte);
}

void mega_apply(struct mega *mega, int input, uint32_t millivolts) {
    mega->millivolts[input] = millivolts;
}

/* The data space: registers, ports and RAM. */
const uint8_t *mega_data(const struct mega *mega) { return mega->avr->data; }

uint8_t *mega_eeprom(struct mega *mega) {
    avr_eeprom_desc_t all = {.size = EEPROM_SIZE};
    avr_ioctl(mega->avr, AVR_IOCTL_EEPROM_GET, &all);
    return all.ee;
}

/* Holds the `mask` pins of a port at `levels`, whatever their pull-ups do. */
void mega_hold(struct mega *mega, char port, uint8_t mask, uint8_t levels) {
    avr_ioport_external_t held = {.name = port, .mask = mask, .value = levels};
    avr_ioctl(mega->avr, AVR_IOCTL_IOPORT_SET_EXTERNAL(port), &held);
    for (int bit = 0; bit < 8; bit++)
        if (mask >> bit & 1)
            avr_raise_irq(avr_io_getirq(mega->avr, AVR_IOCTL_IOPORT_GETIRQ(port), bit),
                          levels >> bit & 1);
}

/* Sends the program to a jump to itself in unused flash, as a bug might. */
void mega_hang(struct mega *mega) {
    avr_t *avr = mega->avr;
    avr->pc = avr->codeend + 0x100;
    avr->flash[avr->pc] = 0xFF;
    avr->flash[avr->pc + 1] = 0xCF;
}

void mega_close(struct mega *mega) {
    avr_terminate(mega->avr);
    free(mega);
}
