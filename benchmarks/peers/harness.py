"""What the peers share: the robot's numbers, the observation, and the two ways to keep time.

A peer runs as `python -m benchmarks.peers.NAME ROBOT_FILE RATE SECONDS`, with policy.onnx beside
the robot file. It leaves ticks.npy there, with the timing fields of robotd's record.
"""

import math
import sys
import time
from pathlib import Path

import numpy as np
import yaml

TICKS_PER_RADIAN, SPEED_UNIT = 4096 / (2 * np.pi), 0.02398
TORQUE_ENABLE, WATCHDOG, GOAL, CURRENT, VELOCITY, POSITION = 64, 98, 116, 126, 128, 132
COMMAND = (0.2, 0.0, 0.0)
WARM_UP = 0.5  # s that are not timed
FIELDS = ("tick", "period", "lateness", "missed", "latency", "cpu", "time", "servo_age", "imu_age")


class Job:
    def __init__(self):
        self._path, rate, seconds = Path(sys.argv[1]), *map(float, sys.argv[2:])
        self.period, self._seconds = 1 / rate, seconds
        self.model = self._path.with_name("policy.onnx")
        robot = yaml.safe_load(self._path.read_text())
        joints = robot["joints"].values()
        self.imu_port = robot["imu"]["port"]
        self.buses = [
            (bus["port"], bus["baud"], [joint["id"] for joint in joints if joint["bus"] == name])
            for name, bus in robot["buses"].items()
        ]
        self.stand, self.zero, self.sign = (
            np.array([joint[key] for joint in joints]) for key in ("stand", "zero", "direction")
        )

    def run(self, tick, absolute):
        """`tick` returns when its read ended, whether that was answered, and the IMU's age.

        Either ticks fall on `absolute` deadlines as robotd's do, or it sleeps for the rest of each.
        """
        period, rows, cpu = self.period, [], time.process_time()
        beat = first = math.ceil(time.monotonic() / period) + 1
        wake = beat * period
        while wake < first * period + WARM_UP + self._seconds:
            time.sleep(max(wake - time.monotonic(), 0))
            started = time.monotonic()
            read_at, answered, imu_age = tick()
            ended = time.monotonic()
            cpu, before = time.process_time(), cpu
            due = beat * period
            missed = int((ended - due) / period) if absolute else 0
            timing = started - due, missed, ended - started, cpu - before
            rows.append((len(rows), period, *timing, read_at, not answered, imu_age))
            beat += 1 + missed
            wake = beat * period if absolute else started + period
        ticks = np.array(rows, [(name, float) for name in FIELDS])
        ticks = ticks[ticks["time"] >= first * period + WARM_UP]
        np.save(self._path.with_name("ticks.npy"), ticks)


def gravity_of(w, x, y, z):
    return 2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1


def blank_inputs(session):
    return {node.name: np.zeros(node.shape, np.float32) for node in session.get_inputs()}
