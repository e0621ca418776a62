"""A control loop written the usual way, at normal priority.

The makers' libraries as their examples use them, a default onnxruntime session, and a sleep for
the rest of the period.
"""

import time

import adafruit_bno055
import dynamixel_sdk as sdk
import numpy as np
import onnxruntime

from benchmarks.peers import harness as h
from robotd.devices.ports import SystemPorts
from tests.sim.adafruit_buses import AdafruitI2c


class Bus:
    def __init__(self, name, baud, ids):
        port, packets = sdk.PortHandler(name), sdk.PacketHandler(2.0)
        port.setBaudRate(baud)
        self.ids = ids
        self.reader = sdk.GroupSyncRead(port, packets, h.CURRENT, 10)
        self.writer = sdk.GroupSyncWrite(port, packets, h.GOAL, 4)
        for id in ids:
            self.reader.addParam(id)
            packets.write1ByteTxRx(port, id, h.WATCHDOG, 0)
            packets.write1ByteTxRx(port, id, h.TORQUE_ENABLE, 1)


class Stock:
    def __init__(self, job):
        self.job, self.buses = job, [Bus(*bus) for bus in job.buses]
        self.imu = adafruit_bno055.BNO055_I2C(AdafruitI2c(SystemPorts(), job.imu_port))
        self.session = onnxruntime.InferenceSession(job.model)
        self.inputs = h.blank_inputs(self.session)
        self.action = self.velocity = np.zeros(12)
        self.target = self.position = job.stand

    def tick(self):
        job, inputs = self.job, self.inputs
        answered, read_at = self.read(), time.monotonic()
        quaternion, gyro, acceleration = self.imu.quaternion, self.imu.gyro, self.imu.acceleration
        imu_age = time.monotonic() - read_at
        senses = [np.array(h.COMMAND) * 2, h.gravity_of(*quaternion), np.array(gyro) * 0.25]
        senses += [self.position - job.stand, self.velocity * 0.05, self.action]
        senses += [self.target - self.position, np.array(acceleration) * 0.1]
        state = np.concatenate(senses).astype(np.float32)
        if "state" in inputs:
            inputs["state"] = state.reshape(inputs["state"].shape)
        if "history" in inputs:
            inputs["history"] = np.roll(inputs["history"], 1, axis=1)
            inputs["history"][:, 0] = state
        actions, *memory = self.session.run(None, inputs)
        if memory:
            inputs["memory"] = memory[0]
        self.action, self.target = actions[0], job.stand + 0.25 * actions[0]
        self.write()
        return read_at, answered, imu_age

    def read(self):
        if any(bus.reader.txRxPacket() != sdk.COMM_SUCCESS for bus in self.buses):
            return False
        counts = [
            [bus.reader.getData(id, address, 4) for bus in self.buses for id in bus.ids]
            for address in (h.POSITION, h.VELOCITY)
        ]
        position, velocity = np.array(counts, np.uint32).view(np.int32)
        self.position = ((position - 2048) / h.TICKS_PER_RADIAN - self.job.zero) * self.job.sign
        self.velocity = velocity * h.SPEED_UNIT * self.job.sign
        return True

    def write(self):
        goals = iter((self.job.zero + self.job.sign * self.target) * h.TICKS_PER_RADIAN + 2048)
        for bus in self.buses:
            for id in bus.ids:
                bus.writer.addParam(id, list(int(next(goals)).to_bytes(4, "little")))
            bus.writer.txPacket()
            bus.writer.clearParam()


if __name__ == "__main__":
    job = h.Job()
    job.run(Stock(job).tick, absolute=False)
