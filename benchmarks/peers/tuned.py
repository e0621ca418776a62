"""A control loop written for speed, with robotd's priority, locked memory and deadlines.

rustypot with Fast Sync Read, a thread for each further bus, a one-thread session, buffers that are
filled in place, and an IMU thread that makes one burst read between two ticks.
"""

import math
import struct
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import adafruit_bno055
import numpy as np
import onnxruntime
import rustypot

from benchmarks.peers import harness as h
from robotd.devices.ports import SystemPorts
from robotd.runtime.realtime import HELPER_PRIORITY, go_realtime, set_priority
from tests.sim.adafruit_buses import AdafruitI2c

IMU_ADDRESS, BURST_START, BURST = 0x28, b"\x08", struct.Struct("<3h6x3h6x4h")
IMU_LEAD = 0.004  # s before a tick at which its read starts; the burst takes 3.2 ms
IMU_INTERVAL = 0.01  # s; the chip has nothing new sooner
RATE_UNIT = math.radians(1 / 16)
SERVO = np.dtype([("current", "<i2"), ("velocity", "<i4"), ("position", "<i4")])


class Imu(threading.Thread):
    def __init__(self, port, period):
        super().__init__(daemon=True)
        adafruit_bno055.BNO055_I2C(AdafruitI2c(SystemPorts(), port))
        self._wire, self._interval = SystemPorts().i2c(port), max(period, IMU_INTERVAL)
        self._read()

    def run(self):
        set_priority(HELPER_PRIORITY)
        while True:
            time.sleep(self._interval - (time.monotonic() + IMU_LEAD) % self._interval)
            self._read()

    def _read(self):
        now = time.monotonic()
        counts = BURST.unpack(self._wire.transfer(IMU_ADDRESS, BURST_START, BURST.size))
        gravity = h.gravity_of(*(count / 16384 for count in counts[6:]))
        rate = [0.25 * RATE_UNIT * count for count in counts[3:6]]
        self.latest = now, (*gravity, *rate), [0.1 * count / 100 for count in counts[:3]]


class Bus:
    def __init__(self, name, baud, ids, period):
        self.ids, self.link = ids, rustypot.Xl430PyController(name, baud, 0.1)
        for id in ids:
            self.link.write_raw_data(id, h.WATCHDOG, [0])
            self.link.write_raw_data(id, h.TORQUE_ENABLE, [1])
        self.link.set_fast_sync_read(True)
        self.link.set_timeout(min(0.006, 0.7 * period))

    def read(self):
        try:
            return b"".join(map(bytes, self.link.sync_read_raw_data(self.ids, h.CURRENT, 10)))
        except RuntimeError:
            return b""


class Tuned:
    def __init__(self, job):
        self._first, *self._others = self._buses = [Bus(*bus, job.period) for bus in job.buses]
        self._pool, self._imu = ThreadPoolExecutor(), Imu(job.imu_port, job.period)
        self._imu.start()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = options.inter_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(job.model, options)
        self._inputs = h.blank_inputs(self._session)
        self._frame = self._inputs.get("state", np.zeros(60, np.float32)).reshape(60)
        self._frame[:3] = np.multiply(h.COMMAND, 2)
        self._at_stand = (job.zero + job.sign * job.stand) * h.TICKS_PER_RADIAN + 2048
        self._per_count = job.sign / h.TICKS_PER_RADIAN
        self._per_speed = 0.05 * h.SPEED_UNIT * job.sign
        self._per_action = 0.25 / self._per_count

    def tick(self):
        frame, inputs = self._frame, self._inputs
        others = [self._pool.submit(bus.read) for bus in self._others]
        data = self._first.read() + b"".join([other.result() for other in others])
        read_at = time.monotonic()
        if answered := len(data) == 12 * SERVO.itemsize:
            servos = np.frombuffer(data, SERVO)
            frame[9:21] = (servos["position"] - self._at_stand) * self._per_count
            frame[21:33] = servos["velocity"] * self._per_speed
        sampled_at, frame[3:9], frame[57:] = self._imu.latest
        frame[45:57] = 0.25 * frame[33:45] - frame[9:21]
        if (history := inputs.get("history")) is not None:
            history[0, 1:] = history[0, :-1]
            history[0, 0] = frame
        actions, *memory = self._session.run(None, inputs)
        if memory:
            inputs["memory"] = memory[0]
        frame[33:45] = actions[0]
        goals = (actions[0] * self._per_action + self._at_stand).astype(int).tolist()
        for bus in self._buses:
            bus.link.sync_write_goal_position(bus.ids, goals[: len(bus.ids)])
            del goals[: len(bus.ids)]
        return read_at, answered, read_at - sampled_at


if __name__ == "__main__":
    job = h.Job()
    tuned = Tuned(job)
    go_realtime()
    job.run(tuned.tick, absolute=True)
