"""One owner for a chip on an I2C bus, which the kernel lets any number of programs share."""

import fcntl
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from robotd.robot.errors import DeviceError

FLOCK = struct.Struct("hhqqi4x")  # type, whence, start, length, pid


@contextmanager
def owning(port: str, address: int) -> Iterator[None]:
    """Locks the byte of the bus's file that has the chip's address, until the process ends."""
    bus = Path(port).resolve()
    if not (bus.is_char_device() or bus.is_socket()):  # a wire inside this process
        yield
        return
    lockable = bus.with_name(f"{bus.name}.lock") if bus.is_socket() else bus
    with ExitStack() as opened:
        try:
            file = opened.enter_context(lockable.open("wb", buffering=0))
            # Unlike lockf's, this lock outlasts the IMU driver closing the same bus.
            fcntl.fcntl(file, fcntl.F_OFD_SETLK, FLOCK.pack(fcntl.F_WRLCK, 0, address, 1, 0))
        except BlockingIOError as error:
            raise DeviceError(
                f"The board at {address:#04x} on {port} is in use by another robotd. "
                "Stop that one first."
            ) from error
        except OSError as error:
            raise DeviceError(
                f"Cannot open {lockable}: {error.strerror}. Join the `i2c` group and log in again."
            ) from error
        yield
