"""Our leg-board firmware in simavr, wired to eight lead screws as DyRET's shield wires them."""

import ctypes
from collections import defaultdict

from robotd.sim.emulators.lead_screw import COUNTS_PER_TURN
from tests.devices.leg_board_rig import SECTION
from tests.firmware.mega import Mega

# Arduino's pin numbers, by actuator.
ENABLE = (11, 10, 7, 6, 5, 4, 3, 2)
DIRECTION = (34, 36, 42, 44, 46, 48, 50, 52)
SWITCH = (25, 29, 33, 37, 41, 45, 49, 53)
SWITCH_RETURN = (23, 27, 31, 35, 39, 43, 47, 51)
ENCODER = (2, 3, 6, 7, 8, 9, 10, 11)
# From the Mega's schematic: the port and the bit of pins 0 to 53.
PINS = [
    (name[0], int(name[1]))
    for name in """E0 E1 E4 E5 G5 E3 H3 H4 H5 H6 B4 B5 B6 B7 J1 J0 H1 H0 D3 D2 D1 D0
    A0 A1 A2 A3 A4 A5 A6 A7 C7 C6 C5 C4 C3 C2 C1 C0 D7 G2 G1 G0
    L7 L6 L5 L4 L3 L2 L1 L0 B3 B2 B1 B0""".split()  # noqa: SIM905
]
DDR = {"A": 0x21, "B": 0x24, "C": 0x27, "E": 0x2D, "G": 0x33, "H": 0x101, "L": 0x10A}
EEPROM_SIZE = 4096
STEP = 0.01  # s


class ShieldedMega(Mega):
    def __init__(self, scratch, screws, eeprom=b""):
        super().__init__(scratch, "leg_board", SECTION.baud)
        self.screws = screws
        self.encoder_faults = {}  # by actuator: from the true reading to what the pin gets
        self.drives = [0] * 8  # -1 retracts
        self.driven = [0.0] * 8  # s so far
        self._data = self._library.mega_data(self._mega)
        self._eeprom = self._library.mega_eeprom(self._mega)
        ctypes.memmove(self._eeprom, eeprom, len(eeprom))
        self._next_step = 0.0

    @property
    def eeprom(self):
        return ctypes.string_at(self._eeprom, EEPROM_SIZE)

    def now(self):
        """A sleeping chip overshoots a deadline by up to a millisecond, which the host ignores."""
        return self._host_time

    _host_time = 0.0

    def sleep_until(self, deadline, woken=lambda: False):
        while self._next_step <= deadline:
            super().sleep_until(self._next_step)
            self._step()
            self._next_step += STEP
        self._host_time = max(self._host_time, deadline)

    def _pin(self, number):
        """Whether it is an output, and whether it is driven or pulled high."""
        port, bit = PINS[number]
        return self._data[DDR[port]] >> bit & 1, self._data[DDR[port] + 1] >> bit & 1

    def _step(self):
        masks, levels = defaultdict(int), defaultdict(int)
        for index, screw in enumerate(self.screws):
            drive = 0
            if self._pin(ENABLE[index]) == (1, 1):
                drive = -1 if self._pin(DIRECTION[index]) == (1, 1) else 1
                screw.drive(drive, STEP)
                self.driven[index] += STEP
            self.drives[index] = drive
            reading = self.encoder_faults.get(index, int)(screw.encoder)
            self.apply(ENCODER[index], 5 * (reading + 0.5) / COUNTS_PER_TURN)
            grounded = not screw.switch_pressed and self._pin(SWITCH_RETURN[index]) == (1, 0)
            port, bit = PINS[SWITCH[index]]
            masks[port] |= 1 << bit
            levels[port] |= (not grounded and self._pin(SWITCH[index]) == (0, 1)) << bit
        for port, mask in masks.items():
            self._library.mega_hold(self._mega, ord(port), mask, levels[port])
