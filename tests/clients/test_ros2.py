"""`robotd ros2` between the daemon's twin and a second DDS participant."""

import math
import time

import pytest
from cyclonedds.builtin import BuiltinDataReader, BuiltinTopicDcpsParticipant

from robotd.service.protocol import DEADMAN
from tests.clients.ros_peer import COMMAND_PERIOD, ROS, TYPES, Peer, bridge, square
from tests.processes import PATIENCE, daemon, wait_for

pytestmark = pytest.mark.realtime
TWIN = "--robot", "dynamixel-quad", "--sim"
XCDR1 = b"\x00\x01"


def walks(client, send, command):
    def follows():
        send()
        status = client.status()
        return status["state"] == "walking" and status["driven"] and status["command"] == command

    wait_for(follows, COMMAND_PERIOD)


def stays(client, send, state):
    """For 0.6 s of the robot's own time, though commands stream in."""
    wait_for(lambda: client.status()["state"] == state)
    end = client.status()["time"] + 0.6
    while (status := client.status())["time"] < end:
        assert (status["state"], status["driven"]) == (state, False)
        send()
        time.sleep(COMMAND_PERIOD)


def check_messages(client, peer):
    for name, kind in TYPES.items():
        data = peer.next_bytes(name)
        assert data.startswith(XCDR1)
        assert bytes(ROS.serialize_cdr(ROS.deserialize_cdr(data, kind), kind)) == data
    before, joints, after = time.time(), peer.next("joint_states"), time.time()
    assert before - PATIENCE < joints.header.stamp.sec <= after
    assert joints.name == list(client.status()["joints"])
    assert peer.next("imu").linear_acceleration.z == pytest.approx(9.81, abs=1)


def check_loopback_only(peer):
    announced = BuiltinDataReader(peer.participant, BuiltinTopicDcpsParticipant).read(100)
    policies = [policy for node in announced for policy in node.qos]
    addresses = [p.value for p in policies if getattr(p, "key", "") == "__NetworkAddresses"]
    remote = [address for address in addresses if address != "localprocess"]
    assert remote
    assert all(part.startswith("udp/127.0.0.1:") for a in remote for part in a.split(","))


def test_a_peer_drives_a_square_and_never_overrules_a_person(monkeypatch):
    monkeypatch.setenv("ROS_AUTOMATIC_DISCOVERY_RANGE", "SUBNET")  # as ROS's setup.bash does
    peer = Peer()

    def ahead():
        peer.command(0.15)

    with bridge("--gait", "trot", "--turn-rate", 0.8) as process:
        with daemon(*TWIN) as (first, client):
            check_messages(client, peer)
            check_loopback_only(peer)
            stays(client, ahead, "passive")

            side = 0.5
            assert square(client, peer, side, 0.2) < 0.05 * 4 * side
            assert client.status()["odometry"]["attitude"][2] == pytest.approx(math.tau, abs=0.3)

            walks(client, lambda: peer.command(0.1, 0.05, -0.2, time.time()), [0.1, 0.05, -0.2])
            stays(client, lambda: peer.command(0.1, stamp=0, frame=b"not\xfftext!"), "standing")
            walks(client, ahead, [0.15, 0, 0])  # silence is no stop

            client.stop()
            stays(client, ahead, "standing")
            time.sleep(2 * DEADMAN)  # nor does a pause undo one
            stays(client, ahead, "standing")
            client.stand()
            walks(client, ahead, [0.15, 0, 0])
            wait_for(lambda: client.status()["state"] == "standing")
            place, heading = peer.pose()
            first.kill()

        with daemon(*TWIN) as (_, client):
            stays(client, ahead, "passive")
            assert client.status()["odometry"]["distance"] == 0
            assert abs(heading) > 1  # a whole turn, which the new daemon knows nothing of
            assert peer.pose() == pytest.approx((place, heading), abs=0.015)
            client.stand()
            walks(client, ahead, [0.15, 0, 0])
            process.terminate()
            assert process.wait(PATIENCE) == 0
            wait_for(lambda: client.status()["state"] == "standing")

            with bridge("--gait", "trit") as wrong:
                assert wrong.wait(PATIENCE) == 2
                assert "no gait 'trit'" in wrong.stderr.read()
        assert "Ignoring cmd_vel until `robotd stand`" in process.stderr.read()
