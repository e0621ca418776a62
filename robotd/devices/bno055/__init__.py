"""Bosch's BNO055 orientation sensor, over I2C or UART."""

from robotd.devices.bno055.driver import Bno055, CalibrationStatus
from robotd.devices.imu import ImuSample

__all__ = ["Bno055", "CalibrationStatus", "ImuSample"]
