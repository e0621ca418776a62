"""Where drivers get their ports and their time: this computer, or wires in simulated time."""

from typing import Protocol

from robotd.devices.clock import Clock, WallClock
from robotd.devices.i2c import I2c, open_i2c
from robotd.devices.imu import ImuDriver, Sampler
from robotd.devices.imu_sampler import ImuSampler
from robotd.devices.serial_link import Link, SerialLink


class Ports(Protocol):
    clock: Clock

    def serial(self, name: str, baud: int) -> Link: ...

    def i2c(self, name: str) -> I2c: ...

    def sampler(self, imu: ImuDriver) -> Sampler: ...


class SystemPorts:
    def __init__(self) -> None:
        self.clock: Clock = WallClock()

    def serial(self, name: str, baud: int) -> Link:
        return SerialLink(name, baud)

    def i2c(self, name: str) -> I2c:
        return open_i2c(name)

    def sampler(self, imu: ImuDriver) -> Sampler:
        return ImuSampler(imu)
