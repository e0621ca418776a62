"""A second DDS participant drives the twin round a 2 m square, on the published odometry alone.

python -m benchmarks.ros2_square [ROBOT [--policy NAME ...]]
"""

import math
import os
import sys
import tempfile

from tests.clients.ros_peer import SIDE, Peer, bridge, participant
from tests.processes import daemon, wait_for

TARGET = 0.05  # of the path's length


def place_at_rest(client):
    """By the twin's truth."""
    wait_for(lambda: client.status()["state"] == "standing")
    return client.summary()["position"][:2]


def main(robot="dynamixel-quad", *options):
    with tempfile.TemporaryDirectory() as home:
        os.environ["ROBOTD_HOME"] = home
        with daemon("--robot", robot, "--sim") as (_, client), bridge(*options):
            client.stand()
            start = place_at_rest(client)
            Peer(participant()).drive_square()
            miss = math.dist(start, place_at_rest(client))
    share = miss / (4 * SIDE)
    print(
        f"{robot} ended {miss:.3f} m from its start: {share:.1%} of the path ({TARGET:.0%} allowed)"
    )
    return share > TARGET


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
