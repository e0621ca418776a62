"""One tick as bytes: all that went in, all that came out, and how long it took.

The bytes are a ROS 2 message in CDR, which for a block of doubles is the block itself behind a
four-byte header. So the loop packs a tick once, and it goes into a recording as it is.
"""

import struct
from collections.abc import Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from robotd.control.controller import NO_PROBE, PROBE
from robotd.control.pilot import Pilot
from robotd.robot.faults import State
from robotd.robot.values import Array, Readings

CDR_HEADER = b"\x00\x01\x00\x00"  # little-endian
COUNT, DOUBLE = struct.Struct("<I"), struct.Struct("<d")
JOINTS = -1

# name: width. The order is that of `pack`, and is stored in each recording's schema.
FIELDS = {
    "tick": 1,
    "state": 1,
    "fault": 1,
    "limited": 1,
    "period": 1,
    "lateness": 1,
    "latency": 1,
    "cpu": 1,
    "missed": 1,
    "time": 1,
    "servo_age": 1,
    "imu_age": 1,
    "silent": 1,
    "servo_errors": 1,
    "imu_errors": 1,
    "driving": 1,
    "connected": 1,
    "true_position": 3,
    "true_velocity": 3,
    "true_power": 1,
    "true_fall": 1,
    "true_contact": 1,
    **dict.fromkeys(["position", "velocity", "torque", "voltage", "temperature", "alerts"], JOINTS),
    "orientation": 4,
    "angular_velocity": 3,
    "acceleration": 3,
    "command": 3,
    "linear_velocity": 3,
    **dict.fromkeys(["estimated_position", "wanted", "target"], JOINTS),
    **PROBE,
}
_TIME = len(CDR_HEADER) + DOUBLE.size * list(FIELDS).index("time")  # only scalars come before it
NO_TRUTH = (float("nan"),) * 9


def pack(
    tick: int, timing: Sequence[float], readings: Readings, truth: Sequence[float], pilot: Pilot
) -> bytes:
    """`timing` is lateness, latency, cpu (all in s) and deadlines missed."""
    r, limiter, controller = readings, pilot.limiter, pilot.controller
    fault = pilot.fault.code if pilot.fault else 0
    scalars = (
        *(tick, pilot.state, fault, limiter.reasons(), controller.period, *timing),
        *(r.time, r.servo_age, r.imu_age, r.silent, r.servo_errors, r.imu_errors),
        *(r.driving, r.connected, *truth),
    )
    arrays = (
        *(r.position, r.velocity, r.torque, r.voltage, r.temperature, r.alerts),
        *(r.orientation, r.angular_velocity, r.acceleration),
        *(pilot.command, pilot.body.linear_velocity),
        *(pilot.body.joint_position, limiter.wanted, limiter.target),
        controller.probe if pilot.state is State.WALKING else NO_PROBE,
    )
    parts = [
        CDR_HEADER,
        struct.pack(f"<{len(scalars)}d", *scalars),
        np.concatenate(arrays).tobytes(),
    ]
    for sequence in (controller.observation, controller.action):
        parts += COUNT.pack(len(sequence)), sequence.astype(np.float32, copy=False).tobytes()
    return b"".join(parts)


class Layout:
    """Reads packed ticks of a robot with this many joints."""

    def __init__(self, joint_count: int) -> None:
        self._widths = {name: joint_count if w == JOINTS else w for name, w in FIELDS.items()}
        self.dtype = np.dtype(
            [(name, "<f8", () if w == 1 else (self._widths[name],)) for name, w in FIELDS.items()]
        )
        self._end = len(CDR_HEADER) + self.dtype.itemsize

    def schema(self) -> str:
        lines = [
            f"float64 {name}" if FIELDS[name] == 1 else f"float64[{width}] {name}"
            for name, width in self._widths.items()
        ]
        return "\n".join([*lines, "float32[] observation", "float32[] action", ""])

    def table(self, packed: Sequence[bytes]) -> Array:
        """A row a tick, with a column for each of FIELDS."""
        block = b"".join([tick[len(CDR_HEADER) : self._end] for tick in packed])
        return np.frombuffer(block, self.dtype)

    def row(self, packed: bytes) -> Any:
        """One tick's FIELDS, by name."""
        return np.frombuffer(packed[len(CDR_HEADER) : self._end], self.dtype)[0]

    def time(self, packed: bytes) -> float:
        return float(DOUBLE.unpack_from(packed, _TIME)[0])


def readings_of(row: Any) -> Readings:
    readings = Readings(*[row[name] for name in _READINGS])
    readings.driving, readings.connected = bool(readings.driving), bool(readings.connected)
    return readings


_READINGS = [field.name for field in fields(Readings)]
