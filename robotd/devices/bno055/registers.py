"""Page 0 of the BNO055's register map, its scales and its timing, from Bosch's datasheet."""

import math

CHIP_ID = 0x00
PAGE = 0x07
ACCELERATION = 0x08  # then magnetic field, angular velocity, Euler angles, quaternion
TEMPERATURE = 0x34
CALIBRATION_STATUS = 0x35
SELF_TEST = 0x36
SYSTEM_STATUS = 0x39
UNITS = 0x3B
MODE = 0x3D
POWER = 0x3E
TRIGGER = 0x3F
AXIS_MAP = 0x41
AXIS_SIGNS = 0x42
OFFSETS = 0x55

OFFSETS_SIZE = 22
BNO055_ID = 0xA0
CONFIG, IMUPLUS = 0x0, 0x8  # modes
RESET = 0x20  # a trigger
AXES_AS_PRINTED = 0x24
SELF_TESTED = ("accelerometer", "magnetometer", "gyroscope", "processor")  # from bit 0

# With the units register at 0.
COUNTS_PER_ACCELERATION = 100  # per m/s^2
COUNTS_PER_RATE = math.degrees(16)  # per rad/s
COUNTS_PER_QUATERNION = 16384

FUSION_PERIOD = 0.01  # s
BOOT_TIME = 0.65  # s
INTO_CONFIG, OUT_OF_CONFIG = 0.019, 0.007  # s
