"""A u-blox RTK rover on its serial wire. It uses no UBX library, so that one can check it."""

import re
import struct
from collections.abc import Callable, Sequence
from itertools import accumulate

SYNC = b"\xb5\x62"
RELPOSNED, CFG_MSG, CFG_RATE, ACK = b"\x01\x3c", b"\x06\x01", b"\x06\x08", b"\x05\x01"
# By version: the version, the time of week, N E D in cm, their fine parts, accuracies and flags.
PAYLOADS = struct.Struct("<B3xI3i3bx3II"), struct.Struct("<B3xI3i12x3bx3I12xI")
FIX_OK, DIFFERENTIAL, VALID, FLOATING, FIXED, MOVING_BASE = 1, 2, 4, 8, 16, 32
NMEA = b"$GNTXT,01,01,02,ANTSTATUS=OK*25\r\n"
WEEK = 604_800_000  # ms


def ubx(kind: bytes, payload: bytes) -> bytes:
    body = kind + struct.pack("<H", len(payload)) + payload
    return SYNC + body + bytes((sum(body) & 0xFF, sum(accumulate(body)) & 0xFF))


class EmulatedUblox:
    """`solution` gives metres east, north and up from the base, and the horizontal accuracy.

    As from the factory, it sends only NMEA, once a second. Version 0 is an M8P, and 1 an F9P.
    """

    def __init__(self, solution: Callable[[], Sequence[float]], version: int = 0) -> None:
        self._solution, self.version = solution, version
        self.flags = FIX_OK | DIFFERENTIAL | VALID | FIXED
        self.enabled = False
        self._interval, self._due = 1.0, 0.0

    def receive(self, data: bytes, now: float, baud: int) -> list[tuple[float, bytes]]:
        replies = []
        for header in re.finditer(SYNC + b"(..)(..)", data, re.DOTALL):
            kind, payload = header[1], data[header.end() :][: int.from_bytes(header[2], "little")]
            if not data.startswith(ubx(kind, payload), header.start()):
                continue
            if kind == CFG_MSG and len(payload) == 3 and payload.startswith(RELPOSNED):
                self.enabled = bool(payload[2])
            elif kind == CFG_RATE and len(payload) == 6:
                measurement, per_solution, _ = struct.unpack("<3H", payload)
                self._interval, self._due = measurement * per_solution / 1000, now
            else:
                continue
            replies.append((0.0, ubx(ACK, kind)))
        return replies

    def advance(self, now: float) -> bytes:
        if now < self._due:
            return b""
        self._due = max(self._due, now - self._interval) + self._interval
        return NMEA + (self._report(now) if self.enabled else b"")

    def _report(self, now: float) -> bytes:
        east, north, up, accuracy = self._solution()
        tenths = [round(metres * 10_000) for metres in (north, east, -up)]  # of a millimetre
        coarse = [int(value / 100) for value in tenths]
        fine = [value - 100 * whole for value, whole in zip(tenths, coarse, strict=True)]
        accuracies = [round(accuracy * 10_000 / 2**0.5)] * 3
        fields = self.version, round(now * 1000) % WEEK, *coarse, *fine, *accuracies, self.flags
        return ubx(RELPOSNED, PAYLOADS[self.version].pack(*fields))
