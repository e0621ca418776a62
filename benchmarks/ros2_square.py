"""A second DDS participant drives the twin round a 2 m square, on the published odometry alone.

python -m benchmarks.ros2_square [ROBOT [--policy NAME ...]]
"""

import os
import sys
import tempfile

from tests.clients.ros_peer import Peer, bridge, square
from tests.processes import daemon

SIDE, SPEED = 2.0, 0.2  # m, m/s
TARGET = 0.05  # of the path's length


def main(robot="dynamixel-quad", *options):
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROBOTD_HOME"] = home
        with (
            daemon("--robot", robot, "--sim") as (_, client),
            bridge(*options or ("--gait", "trot"), "--turn-rate", 0.8),
        ):
            miss = square(client, Peer(), SIDE, SPEED)
    share = miss / (4 * SIDE)
    print(
        f"{robot} ended {miss:.3f} m from its start: {share:.1%} of the path ({TARGET:.0%} allowed)"
    )
    return share > TARGET


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
