"""The BNO055's registers over its UART, which has no checksum and overruns as a routine."""

import errno

from robotd.devices.bno055 import registers
from robotd.devices.clock import Clock
from robotd.devices.serial_link import Link

BAUD = 115200
REQUEST, DATA, STATUS = 0xAA, 0xBB, 0xEE  # first bytes
WRITE, READ = 0x00, 0x01
WRITTEN, OVERRUN = 0x01, 0x07  # statuses
BYTE_TIMEOUT = 0.03  # s after which the chip drops half a request

# The pacing with which Linux's driver keeps overruns rare.
BURST = 2  # bytes
BURST_GAP = 0.002  # s
ATTEMPTS = 5
REPLY_TIMEOUT = BYTE_TIMEOUT + 0.01  # s, so that the request after a lost one starts afresh


class UartRegisters:
    """A transfer that fails raises OSError, and DeviceError once the port itself is gone."""

    def __init__(self, link: Link, clock: Clock) -> None:
        self._link, self._clock = link, clock
        self.retries = 0

    def read(self, register: int, count: int) -> bytes:
        request = bytes((REQUEST, READ, register, count))
        return self._exchange(request, bytes((DATA, count)), count)

    def write(self, register: int, data: bytes) -> None:
        request = bytes((REQUEST, WRITE, register, len(data))) + data
        if register == registers.TRIGGER and data[0] & registers.RESET:
            self._reset(request)
        else:
            self._exchange(request, bytes((STATUS, WRITTEN)), 0)

    def close(self) -> None:
        self._link.close()

    def _reset(self, request: bytes) -> None:
        """The chip restarts instead of answering, so here silence is success."""
        try:
            self._exchange(request, bytes((STATUS, WRITTEN)), 0)
        except TimeoutError:
            return

    def _exchange(self, request: bytes, header: bytes, count: int) -> bytes:
        for _ in range(ATTEMPTS):
            self._send(request)
            reply = self._receive(len(header) + count)
            if reply.startswith(header) and len(reply) == len(header) + count:
                return reply[len(header) :]
            self.retries += 1
            self._clock.sleep_until(self._clock.now() + BURST_GAP)
        raise OSError(errno.EPROTO, f"it keeps answering {reply[:2].hex(' ')}")

    def _send(self, request: bytes) -> None:
        self._link.discard()
        for start in range(0, len(request), BURST):
            if start:
                self._clock.sleep_until(self._clock.now() + BURST_GAP)
            self._link.write(request[start : start + BURST])

    def _receive(self, size: int) -> bytes:
        deadline = self._clock.now() + REPLY_TIMEOUT
        reply = b""
        while len(reply) < (2 if reply and reply[0] == STATUS else size):
            if not (more := self._link.read(deadline)):
                raise TimeoutError(errno.ETIMEDOUT, "no answer")
            reply += more
        return reply
