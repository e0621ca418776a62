"""The shipped robot's electronics on a stand: every byte and its time, but no physics.

`robotd emulate` spends so long in MuJoCo that it would delay replies, and be what is measured.
Here each shaft just follows its goal, and the body stays level.
"""

import gc
import random
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from robotd.clients.interrupts import Interrupts
from robotd.robot.calibration import nominal_calibration
from robotd.robot.description import Description
from robotd.robot.document import to_yaml
from robotd.robot.robot_file import RobotFile
from robotd.runtime.realtime import LOOP_PRIORITY, go_realtime
from robotd.sim.emulated_robot import emulated_wires
from robotd.sim.plant import Motion, Shaft
from robotd.sim.wire_server import WireServer
from tests.processes import started

STEP = 0.0097  # s; no multiple of a period, so that it meets every loop at every phase
FOLLOWING = 0.5  # of the way to its goal that a shaft goes in a step
SILENT_FOR, SILENT_EVERY = 0.05, 0.31  # s; short enough for robotd to ride it out


@contextmanager
def stand(folder, baud, buses, silent):
    """Yields the robot file. With `silent`, one servo keeps dropping off the bus."""
    with started("-m", __name__, folder, baud, buses, int(silent), program=[sys.executable]) as own:
        assert own.stdout.readline()
        yield folder / "robot.yaml"


def wired(folder, baud, buses):
    data = RobotFile.load("dynamixel-quad").description.model_dump(exclude_none=True)
    bus = data["buses"]["servos"] | {"baud": baud}
    data["buses"] = {f"bus{i}": bus | {"port": f"{folder}/bus{i}"} for i in range(buses)}
    data["imu"]["port"] = f"{folder}/i2c"
    for i, joint in enumerate(data["joints"].values()):
        joint["bus"] = f"bus{i * buses // len(data['joints'])}"
    return Description.model_validate(data | {"calibration": f"{folder}/calibration.yaml"})


def main(folder, baud, buses, silent):
    robot = wired(folder, baud, buses)
    calibration = nominal_calibration(robot)
    shafts = {
        name: Shaft(angle=calibration.joints[name].to_servo(joint.rest), voltage=robot.supply)
        for name, joint in robot.joints.items()
    }
    wires = emulated_wires(robot, calibration, shafts, Motion(), random.Random(0))
    victim, limp_at = wires[f"{folder}/bus0"].device.servos[3], time.monotonic()

    def step():
        nonlocal limp_at
        now = time.monotonic()
        for shaft in shafts.values():
            if shaft.goal is None:
                shaft.speed, limp_at = 0.0, now
            else:
                shaft.speed = FOLLOWING * (shaft.goal - shaft.angle) / STEP
                shaft.angle += shaft.speed * STEP
        victim.silent = silent and (now - limp_at) % SILENT_EVERY > SILENT_EVERY - SILENT_FOR

    with Interrupts() as interrupts, WireServer(wires, step, STEP) as server:
        (folder / "calibration.yaml").write_text(to_yaml(calibration))
        (folder / "robot.yaml").write_text(to_yaml(robot))
        go_realtime(LOOP_PRIORITY + 1)  # real devices do not wait for the host's scheduler
        gc.enable()
        print("serving", flush=True)
        server.run(lambda: interrupts.asked_to_end)


if __name__ == "__main__":
    main(Path(sys.argv[1]), *map(int, sys.argv[2:]))
