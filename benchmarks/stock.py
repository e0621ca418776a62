"""The peer: a control loop written the usual way, for `tests.networks.joint_tcn`.

The makers' libraries as their examples use them, a default onnxruntime session, and a sleep for
the rest of the period. It has no safety and records nothing.
"""

import json
import sys
import time

import adafruit_bno055
import dynamixel_sdk as sdk
import numpy as np
import onnxruntime
import yaml

from robotd.devices.ports import SystemPorts
from tests.sim.adafruit_buses import AdafruitI2c

PERIOD = 0.02
TICKS_PER_RADIAN, SPEED_UNIT = 4096 / (2 * np.pi), 0.02398
TORQUE_ENABLE, WATCHDOG, GOAL, CURRENT, VELOCITY, POSITION = 64, 98, 116, 126, 128, 132


def main(robot_file, model, seconds):
    with open(robot_file) as file:  # noqa: PTH123
        robot = yaml.safe_load(file)
    joints = list(robot["joints"].values())
    ids = [joint["id"] for joint in joints]
    stand, zero, sign = (
        np.array([j[key] for j in joints]) for key in ("stand", "zero", "direction")
    )

    port, packets = sdk.PortHandler(robot["buses"]["servos"]["port"]), sdk.PacketHandler(2.0)
    port.setBaudRate(1_000_000)
    reader = sdk.GroupSyncRead(port, packets, CURRENT, 10)
    writer = sdk.GroupSyncWrite(port, packets, GOAL, 4)
    for id in ids:
        reader.addParam(id)
        packets.write1ByteTxRx(port, id, WATCHDOG, 0)
        packets.write1ByteTxRx(port, id, TORQUE_ENABLE, 1)
    imu = adafruit_bno055.BNO055_I2C(AdafruitI2c(SystemPorts(), robot["imu"]["port"]))
    session = onnxruntime.InferenceSession(model)

    history, action, target = np.zeros((1, 100, 60), np.float32), np.zeros(12), stand
    command, latencies, ages = np.array([0.2, 0, 0]), [], []
    cpu = time.process_time()
    for _ in range(round(float(seconds) / PERIOD)):
        started = time.perf_counter()
        reader.txRxPacket()
        counts = np.array([[reader.getData(i, a, 4) for i in ids] for a in (POSITION, VELOCITY)])
        position, velocity = counts.astype(np.uint32).view(np.int32)
        position = ((position - 2048) / TICKS_PER_RADIAN - zero) * sign
        velocity = velocity * SPEED_UNIT * sign

        sampled = time.perf_counter()
        (w, x, y, z), gyro, acceleration = imu.quaternion, imu.gyro, imu.acceleration
        ages.append(time.perf_counter() - sampled)
        gravity = [2 * (w * y - x * z), -2 * (y * z + w * x), 2 * (x * x + y * y) - 1]
        senses = [command * 2, gravity, np.array(gyro) * 0.25, position - stand, velocity * 0.05]
        senses += [action, target - position, np.array(acceleration) * 0.1]
        state = np.concatenate(senses).astype(np.float32)[None]
        history = np.roll(history, 1, axis=1)
        history[:, 0] = state
        action = session.run(None, {"state": state, "history": history})[0][0]
        target = stand + 0.25 * action

        for id, goal in zip(ids, (zero + sign * target) * TICKS_PER_RADIAN + 2048, strict=True):
            writer.addParam(id, list(int(goal).to_bytes(4, "little")))
        writer.txPacket()
        writer.clearParam()
        latencies.append(time.perf_counter() - started)
        time.sleep(max(PERIOD - latencies[-1], 0))

    cpu = time.process_time() - cpu
    figures = {"cpu_us_per_tick": 1e6 * cpu / len(latencies)}
    for name, times in (("latency_us", latencies), ("imu_age_us", ages)):
        figures[name] = {f"p{share}": 1e6 * np.percentile(times, share) for share in (50, 99)}
    print(json.dumps(figures))


if __name__ == "__main__":
    main(*sys.argv[1:])
