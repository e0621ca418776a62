"""The real firmware in simavr, standing in for a driver's ports and clock."""

import ctypes
import functools
import shutil
import subprocess
from collections import defaultdict, deque
from pathlib import Path

import pytest

from robotd.devices.pwm_bridge.protocol import BAUD

FIRMWARE = Path(__file__).parents[2] / "firmware"
FREQUENCY = 16_000_000
# From the Mega's schematic, as bits of ports A, B and C: pins 22 to 33, and pin 12.
SERVO_BITS = (0, 1, 2, 3, 4, 5, 6, 7, 23, 22, 21, 20)
POWER_BIT = 14


@functools.cache
def built(scratch):
    headers = [Path("/usr/include/simavr/sim_avr.h"), Path("/usr/include/libelf.h")]
    if not all([*map(shutil.which, ("make", "cc", "avr-gcc")), *map(Path.exists, headers)]):
        pytest.skip("needs Debian's make gcc gcc-avr avr-libc libsimavr-dev libelf-dev")
    folder = scratch / "firmware"
    subprocess.run(["make", "-sC", FIRMWARE, f"BUILD={folder}", "all", "simulator"], check=True)
    library = ctypes.CDLL(str(folder / "mega.so"))
    library.mega_open.restype = ctypes.c_void_p
    library.mega_run.restype = ctypes.c_uint64
    library.mega_data.restype = library.mega_eeprom.restype = ctypes.POINTER(ctypes.c_uint8)
    return library, folder


class Mega:
    def __init__(self, scratch, firmware="pwm_bridge", baud=BAUD):
        self._library, folder = built(scratch)
        self._baud, elf = baud, folder / f"{firmware}.elf"
        self._mega = ctypes.c_void_p(self._library.mega_open(bytes(elf)))
        self.clock = self
        self.edges = defaultdict(list)  # the times at which each bit has changed
        self._cycle = self._pins = self._wire_free = 0
        self._unsent, self._received = deque(), bytearray()

    def now(self):
        return self._cycle / FREQUENCY

    def sleep_until(self, deadline, woken=lambda: False):
        end = round(deadline * FREQUENCY)
        while self._cycle < end and not woken():
            stop = min(end, self._unsent[0][0]) if self._unsent else end
            self._cycle = self._library.mega_run(self._mega, ctypes.c_uint64(stop))
            assert self._cycle, "the firmware has crashed"
            if (byte := self._library.mega_sent(self._mega)) >= 0:
                self._received.append(byte)
            if changed := self._pins ^ self._library.mega_pins(self._mega):
                self._pins ^= changed
                for bit in range(changed.bit_length()):
                    if changed >> bit & 1:
                        self.edges[bit].append(self.now())
            if self._unsent and self._unsent[0][0] <= self._cycle:
                self._library.mega_receive(self._mega, self._unsent.popleft()[1])

    def serial(self, name, baud):
        assert baud == self._baud
        return self

    def write(self, data):
        for byte in data:
            self._wire_free = max(self._wire_free, self._cycle) + 10 * FREQUENCY // self._baud
            self._unsent.append((self._wire_free, byte))

    def read(self, deadline):
        self.sleep_until(deadline, woken=lambda: self._received)
        data, self._received = bytes(self._received), bytearray()
        return data

    def close(self):
        """The board runs on."""

    @property
    def powered(self):
        return bool(self._pins >> POWER_BIT & 1)

    def pulses(self, channel, since=0.0):
        """The start (s) and the length (us) of each whole pulse."""
        edges = self.edges[SERVO_BITS[channel]]
        whole = zip(edges[::2], edges[1::2], strict=False)
        return [(rise, (fall - rise) * 1e6) for rise, fall in whole if rise >= since]

    def apply(self, analog_input, volts):
        self._library.mega_apply(self._mega, analog_input, round(volts * 1000))

    def hang(self):
        self._library.mega_hang(self._mega)

    def unplug(self):
        self._library.mega_close(self._mega)
