"""An I2C bus: the kernel's, or an emulator's behind a Unix socket."""

import errno
import socket
import struct
from pathlib import Path
from typing import Protocol

from smbus2 import SMBus, i2c_msg

from robotd.robot.errors import DeviceError

# One packet each way. Request: address, count to read, bytes to write. Reply: acknowledged, data.
SOCKET_REQUEST = struct.Struct("<BH")
SOCKET_TIMEOUT = 0.1  # s


class I2c(Protocol):
    name: str

    def transfer(self, address: int, data: bytes, count: int = 0) -> bytes:
        """Write `data`, then read `count` bytes after a repeated start. OSError on no answer."""

    def close(self) -> None: ...


class KernelI2c:
    def __init__(self, name: str) -> None:
        self.name = name
        self._bus = SMBus(name)

    def transfer(self, address: int, data: bytes, count: int = 0) -> bytes:
        reads = [i2c_msg.read(address, count)] if count else []
        writes = [i2c_msg.write(address, data)] if data or not reads else []
        self._bus.i2c_rdwr(*writes, *reads)
        return bytes(reads[0]) if reads else b""

    def close(self) -> None:
        self._bus.close()


class SocketI2c:
    def __init__(self, name: str) -> None:
        self.name = name
        self._connect()

    def _connect(self) -> None:
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_SEQPACKET)
        self._socket.settimeout(SOCKET_TIMEOUT)
        self._socket.connect(self.name)

    def transfer(self, address: int, data: bytes, count: int = 0) -> bytes:
        try:
            self._socket.send(SOCKET_REQUEST.pack(address, count) + data)
            reply = self._socket.recv(count + 1)
        except TimeoutError:
            # The late reply must not be taken for the next one.
            self._socket.close()
            self._connect()
            raise
        if reply[:1] != b"\x01":
            raise OSError(errno.EREMOTEIO, f"no answer from address {address:#04x}")
        return reply[1:]

    def close(self) -> None:
        self._socket.close()


def open_i2c(name: str) -> I2c:
    try:
        return SocketI2c(name) if Path(name).is_socket() else KernelI2c(name)
    except PermissionError as error:
        raise DeviceError(
            f"{name} may not be opened by this user. Join the `i2c` group and log in again."
        ) from error
    except OSError as error:
        raise DeviceError(
            f"Cannot open the I2C bus {name}: {error.strerror}. "
            "Enable I2C, or correct `port` in the robot file."
        ) from error
