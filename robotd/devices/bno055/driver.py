"""Sets a BNO055 up, reads it, and brings it back after a brown-out or a hang."""

import errno
import math
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple, TypeVar

from robotd.devices.bno055 import registers as reg
from robotd.devices.bno055.screen import BURST, Counts, Screen
from robotd.devices.bno055.uart import BAUD, UartRegisters
from robotd.devices.i2c_registers import I2cRegisters
from robotd.devices.imu import ImuSample, inverse, product, rotate
from robotd.devices.ports import Ports
from robotd.robot.calibration import ImuCalibration, Quaternion
from robotd.robot.description import Imu
from robotd.robot.errors import DeviceError
from robotd.robot.schema import Vector

T = TypeVar("T")

# IMUPLUS leaves out the magnetometer, which motors disturb. The axes are rotated on the host.
SETTINGS = {
    reg.UNITS: 0x00,
    reg.POWER: 0x00,
    reg.AXIS_MAP: reg.AXES_AS_PRINTED,
    reg.AXIS_SIGNS: 0x00,
    reg.MODE: reg.IMUPLUS,  # last, as the others are writable only in CONFIG
}
SETTINGS_SIZE = max(SETTINGS) - reg.UNITS + 1
SETTING_BITS = {reg.MODE: 0x0F, reg.POWER: 0x03, reg.UNITS: 0x17}  # the rest are reserved or idle

MODE_WAIT = 0.025  # s; the datasheet's longer switch takes 19 ms
PATIENCE = 1.5  # s that one step of the set-up may keep failing: two boots
CHECK_AFTER = 0.1  # s without a good sample, after which the settings are checked
RESET_AFTER = 1.0  # s, after which a chip whose settings are right counts as hung
OFFSET_READS = 8


class CalibrationStatus(NamedTuple):
    """From 0 to 3, which is done. The other two sensors' figures mean nothing in IMUPLUS."""

    gyroscope: int
    accelerometer: int


class Bno055:
    """Not for two threads at once."""

    def __init__(self, ports: Ports, imu: Imu, calibration: ImuCalibration) -> None:
        self._ports, self._clock, self._imu = ports, ports.clock, imu
        self._offsets = bytes.fromhex(calibration.offsets or "")
        self._to_body = _scaled(calibration.mounting, math.hypot(*calibration.mounting))
        self._to_sensor = inverse(self._to_body)
        self._on_uart = imu.driver == "bno055_uart"
        self._name = imu.port if self._on_uart else f"{imu.port} at {imu.address:#04x}"
        self._port: I2cRegisters | UartRegisters | None = None
        self._screen = Screen()
        self._trusted_at = self._checked_at = 0.0
        self._errors = 0

    @property
    def errors(self) -> int:
        retries = self._port.retries if isinstance(self._port, UartRegisters) else 0
        return self._errors + retries

    def open(self) -> ImuSample:
        self.close()
        if self._on_uart:
            self._port = UartRegisters(self._ports.serial(self._imu.port, BAUD), self._clock)
        else:
            self._port = I2cRegisters(self._ports.i2c(self._imu.port), self._imu.address)
        try:
            return self._start()
        except BaseException:
            self.close()
            raise

    def read(self) -> ImuSample | None:
        now = self._clock.now()
        with suppress(OSError):
            if sample := self._sample():
                return sample
            if now - max(self._trusted_at, self._checked_at) > CHECK_AFTER:
                self._recover(now)
        self._errors += 1
        return None

    def close(self) -> None:
        self._errors = self.errors
        if self._port:
            with suppress(OSError):
                self._port.close()
        self._port = None

    def calibration_status(self) -> CalibrationStatus:
        (status,) = self._insist(lambda: self._chip.read(reg.CALIBRATION_STATUS, 1))
        return CalibrationStatus(gyroscope=status >> 4 & 3, accelerometer=status >> 2 & 3)

    def failed_self_tests(self) -> list[str]:
        """The parts that failed the test which the chip runs when it boots."""
        (passed,) = self._insist(lambda: self._chip.read(reg.SELF_TEST, 1))
        return [part for bit, part in enumerate(reg.SELF_TESTED) if not passed >> bit & 1]

    def read_offsets(self) -> bytes:
        """What the chip has learned, for `ImuCalibration.offsets`. Restarts the fusion."""
        self._insist(lambda: self._switch(reg.CONFIG))
        # A glitch only ever sets a bit, so the true ones are those that every read has.
        common = -1
        for _ in range(OFFSET_READS):
            data = self._insist(lambda: self._chip.read(reg.OFFSETS, reg.OFFSETS_SIZE))
            common &= int.from_bytes(data, "little")
        self._insist(lambda: self._switch(reg.IMUPLUS))
        self._trusted_at = self._clock.now()
        return common.to_bytes(reg.OFFSETS_SIZE, "little")

    @property
    def _chip(self) -> I2cRegisters | UartRegisters:
        if self._port is None:
            raise DeviceError(f"The BNO055 on {self._name} is closed. Open it first.")
        return self._port

    def _start(self) -> ImuSample:
        self._insist(self._identify)
        if self._insist(self._is_set_up):
            if self._offsets:  # whoever set it up may have had others
                self._insist(self._set_up)
            if sample := self._live_sample():
                return sample
        self._insist(self._reset)
        self._wait(reg.BOOT_TIME)
        self._insist(self._identify)
        self._insist(self._set_up)
        if sample := self._live_sample():
            return sample
        raise DeviceError(
            f"The BNO055 on {self._name} gives only zero, frozen or corrupt samples. Switch its "
            "power off and on. On a Raspberry Pi, use the i2c-gpio overlay or the UART."
        )

    def _insist(self, step: Callable[[], T]) -> T:
        deadline = self._clock.now() + PATIENCE
        while True:
            try:
                return step()
            except OSError as error:
                if self._clock.now() > deadline:
                    wiring = "that PS1 is tied high" if self._on_uart else "`address`"
                    raise DeviceError(
                        f"No working BNO055 on {self._name}: {error.strerror or error}. "
                        f"Check its power and wiring, {wiring}, and `port` in the robot file."
                    ) from error
            self._wait(MODE_WAIT)

    def _identify(self) -> None:
        self._chip.write(reg.PAGE, b"\x00")
        (found,) = self._chip.read(reg.CHIP_ID, 1)
        if found != reg.BNO055_ID:
            raise OSError(errno.EPROTO, f"the chip's ID is {found:#04x}, not {reg.BNO055_ID:#04x}")

    def _is_set_up(self) -> bool:
        found = self._chip.read(reg.UNITS, SETTINGS_SIZE)
        return all(
            found[register - reg.UNITS] & SETTING_BITS.get(register, 0x3F) == value
            for register, value in SETTINGS.items()
        )

    def _set_up(self) -> None:
        self._switch(reg.CONFIG)
        if self._offsets:
            self._chip.write(reg.OFFSETS, self._offsets)
        for register, value in SETTINGS.items():
            self._chip.write(register, bytes((value,)))
        self._wait(MODE_WAIT)
        if not self._is_set_up():
            raise OSError(errno.EPROTO, "the chip does not keep its units and mode")
        self._trusted_at = self._clock.now()

    def _switch(self, mode: int) -> None:
        self._chip.write(reg.MODE, bytes((mode,)))
        self._wait(MODE_WAIT)

    def _reset(self) -> None:
        self._switch(reg.CONFIG)
        with suppress(OSError):  # it may restart before it acknowledges
            self._chip.write(reg.TRIGGER, bytes((reg.RESET,)))

    def _recover(self, now: float) -> None:
        """Never waits for a boot: a later read finds the chip in CONFIG and carries on."""
        self._checked_at = now
        if not self._is_set_up():
            self._set_up()
        elif now - self._trusted_at > RESET_AFTER:
            self._reset()

    def _live_sample(self) -> ImuSample | None:
        """The first good sample that differs from an earlier one, so is not frozen."""
        deadline = self._clock.now() + PATIENCE
        first = None
        while self._clock.now() < deadline:
            with suppress(OSError):
                sample = self._sample()
                if first and sample and sample[1:] != first[1:]:
                    return sample
                first = first or sample
            self._wait(reg.FUSION_PERIOD)
        return None

    def _sample(self) -> ImuSample | None:
        now = self._clock.now()
        counts = Counts.parse(self._chip.read(reg.ACCELERATION, BURST.size))
        if not self._screen.passes(counts, now):
            return None
        self._trusted_at = now
        return ImuSample(
            now,
            product(_scaled(counts.quaternion, counts.norm), self._to_sensor),
            self._in_body(counts.rate, reg.COUNTS_PER_RATE),
            self._in_body(counts.acceleration, reg.COUNTS_PER_ACCELERATION),
        )

    def _in_body(self, counts: tuple[int, ...], unit: float) -> Vector:
        x, y, z = counts
        return rotate(self._to_body, (x / unit, y / unit, z / unit))

    def _wait(self, duration: float) -> None:
        self._clock.sleep_until(self._clock.now() + duration)


def _scaled(quaternion: tuple[float, ...], norm: float) -> Quaternion:
    w, x, y, z = quaternion
    return w / norm, x / norm, y / norm, z / norm
