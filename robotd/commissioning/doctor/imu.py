"""The checks of the IMU."""

import math
from collections.abc import Iterator
from contextlib import closing, suppress
from statistics import median

from robotd.commissioning.doctor.check import Check, Verdict, failed, judged, listed
from robotd.devices.bno055 import Bno055
from robotd.devices.bno055.registers import CHIP_ID, FUSION_PERIOD
from robotd.devices.i2c_registers import I2cRegisters
from robotd.devices.imu import ImuSample, rotate
from robotd.devices.ports import Ports
from robotd.robot.calibration import ImuCalibration
from robotd.robot.description import Description, Imu
from robotd.robot.errors import DeviceError
from robotd.robot.values import GRAVITY

SAMPLES = 50
TOLERABLE_LOSS = 0.1  # of the samples
GRAVITY_TOLERANCE = 1.0  # m/s^2
LEVEL = 0.35  # rad that a resting robot may lean
PROBES = 400
PROBED, PROBED_BYTES = CHIP_ID + 2, b"\x32\x0f"  # two sensors' IDs, which never have bit 7
STRETCH_FIX = "On a Raspberry Pi, move the IMU to an `i2c-gpio` overlay bus, or use its UART."


def check_imu(
    ports: Ports, robot: Description, calibration: ImuCalibration | None
) -> Iterator[Check]:
    if robot.imu is None:
        yield Check("IMU", Verdict.SKIP, "The robot file has none, so a fall goes unnoticed.")
        return
    try:
        with closing(Bno055(ports, robot.imu, calibration or ImuCalibration())) as chip:
            first = chip.open()
            samples = _samples(ports, chip)
            yield _check_health(chip.failed_self_tests(), first, samples)
        if calibration:
            yield _check_attitude(first, robot.limits.tilt)
    except DeviceError as error:
        yield failed("IMU", error)
    if robot.imu.driver == "bno055_i2c":
        with suppress(DeviceError):  # named above
            yield from _check_stretching(ports, robot.imu)


def _samples(ports: Ports, chip: Bno055) -> list[ImuSample]:
    samples = []
    for _ in range(SAMPLES):
        ports.clock.sleep_until(ports.clock.now() + FUSION_PERIOD)
        samples.append(chip.read())
    return [sample for sample in samples if sample]


def _check_health(broken: list[str], first: ImuSample, samples: list[ImuSample]) -> Check:
    if broken:
        finding = f"Its {listed(broken)} failed the self-test."
        return Check("IMU", Verdict.FAIL, finding, "Restart it; if that stays, replace it.")
    gravity = median(math.hypot(*sample.acceleration) for sample in (first, *samples))
    finding = f"{len(samples)} of {SAMPLES} samples were good; gravity is {gravity:.1f} m/s²."
    if abs(gravity - GRAVITY) > GRAVITY_TOLERANCE:
        return Check("IMU", Verdict.FAIL, finding, "Keep the robot still, or calibrate the IMU.")
    loss = 1 - len(samples) / SAMPLES
    fix = "Check its power, and keep its wires short and away from the servos'."
    return judged("IMU", finding, fix, fail=loss > TOLERABLE_LOSS, warn=loss > 0)


def _check_attitude(sample: ImuSample, fall: float) -> Check:
    tilt = math.acos(min(max(rotate(sample.orientation, (0, 0, 1))[2], -1), 1))
    finding = f"The body is {math.degrees(tilt):.0f}° from level."
    fix = "Put the robot on its belly. If it is, find the IMU's mounting with `robotd calibrate`."
    return judged("attitude", finding, fix, fail=tilt > fall, warn=tilt > LEVEL)


def _check_stretching(ports: Ports, imu: Imu) -> Iterator[Check]:
    """A Pi that mishandles a stretched clock sets bit 7, which shows in bytes that are known."""
    reads = []
    with closing(I2cRegisters(ports.i2c(imu.port), imu.address)) as chip, suppress(OSError):
        for _ in range(PROBES):
            reads.append(chip.read(PROBED, len(PROBED_BYTES)))
    ours = [data for data in reads if bytes(byte & 0x7F for byte in data) == PROBED_BYTES]
    if ours:
        glitches = len(ours) - ours.count(PROBED_BYTES)
        finding = f"{glitches} of {len(ours)} reads had the stray top bit of a mishandled clock."
        yield judged("clock stretching", finding, STRETCH_FIX, fail=glitches > 0)
