"""Optoforce's four-channel DAQ on its serial wire."""

from collections.abc import Callable, Sequence

from robotd.devices.optoforce import BAUD, CONFIGURE, FORCES, FULL_SCALE, READING, sealed

ACKNOWLEDGED = sealed(bytes.fromhex("AA00500100"))
SPEEDS = (0, 1, 3, 10, 33, 100)  # ms between frames; 0 stops them
TARE = 255
SLACK = 1e-6  # s


class EmulatedOptoforce:
    """`counts` gives x, y and z of each channel, offsets and all. It is silent until it is set up,
    so that a driver which counts on the factory's settings fails. The filter is not modelled."""

    def __init__(self, counts: Callable[[], Sequence[float]]) -> None:
        self._counts = counts
        self.status = 0
        self.speed = 0
        self._zeros: Sequence[float] = [0.0] * 12
        self._due = 0.0

    def receive(self, data: bytes, now: float, baud: int) -> list[tuple[float, bytes]]:
        packet = data[data.find(CONFIGURE) :][:9]
        if baud != BAUD or len(packet) < 9 or sealed(packet[:7]) != packet:
            return []
        speed, _, zero = packet[4:7]
        if speed not in SPEEDS:
            return []
        self.speed, self._due = speed, now + speed / 1000
        self._zeros = self._counts() if zero == TARE else [0.0] * 12
        return [(0.0, ACKNOWLEDGED)]

    def advance(self, now: float) -> bytes:
        frames = b""
        self._due = max(self._due, now - 1)  # the emulator was held up
        while self.speed and self._due <= now + SLACK:
            counts = (
                min(max(round(value - zero), -FULL_SCALE - 1), FULL_SCALE)
                for value, zero in zip(self._counts(), self._zeros, strict=True)
            )
            counter = round(self._due * 1000) & 0xFFFF
            frames += sealed(FORCES + READING.pack(counter, self.status, *counts))
            self._due += self.speed / 1000
        return frames
