"""A second DDS participant, on loopback. It shares no code with the bridge: DDS hands it bytes,
and `rosbags` reads and writes those."""

import cmath
import math
import os
import subprocess
from contextlib import contextmanager
from functools import cache

from cyclonedds.domain import Domain, DomainParticipant
from cyclonedds.idl import make_idl_struct, types
from cyclonedds.pub import DataWriter
from cyclonedds.qos import Policy, Qos
from cyclonedds.sub import DataReader
from cyclonedds.topic import Topic
from rosbags.typesys import Stores, get_typestore

from tests.processes import started, wait_for

DOMAIN = 93
NAMESPACE = f"test{os.getpid()}"  # apart from other runs of the tests
# As in the docs. It announces itself by multicast, and has no port that the bridge could guess.
PLAIN = '<General><Interfaces><NetworkInterface name="lo"/></Interfaces></General>'
# It calls nobody, like an ordinary node whose multicast the bridge cannot hear.
SILENT = """<General><AllowMulticast>false</AllowMulticast>
<Interfaces><NetworkInterface address="127.0.0.1"/></Interfaces></General>
<Discovery><ParticipantIndex>auto</ParticipantIndex><Peers AddLocalhost="false"/></Discovery>"""
ROS = get_typestore(Stores.ROS2_JAZZY)
TYPES = {
    "odom": "nav_msgs/msg/Odometry",
    "tf": "tf2_msgs/msg/TFMessage",
    "joint_states": "sensor_msgs/msg/JointState",
    "imu": "sensor_msgs/msg/Imu",
}
TWIST, STAMPED = "geometry_msgs/msg/Twist", "geometry_msgs/msg/TwistStamped"
DEFAULT_QOS = Qos(  # rclcpp's, but for the depth
    Policy.Reliability.Reliable(0),
    Policy.History.KeepLast(1),
    Policy.DataRepresentation(use_cdrv0_representation=True),
)
STRICT_QOS = DEFAULT_QOS + Qos(Policy.TypeConsistency.DisallowTypeCoercion(True))
COMMAND_PERIOD = 0.05  # s, as Nav2's
SIDE = 2.0  # m
_domains = []


@cache
def participant(domain=DOMAIN, config=PLAIN):
    """A process can set up a domain only once."""
    _domains.append(Domain(domain, config))
    return DomainParticipant(domain)


def idl_of(field):
    kind, detail = field
    match kind.name:
        case "NAME":
            return opaque(detail)
        case "ARRAY":
            return types.array[idl_of(detail[0]), detail[1]]
        case "SEQUENCE":
            return types.sequence[idl_of(detail[0])]
    return str if detail[0] == "string" else getattr(types, detail[0])


@cache
def opaque(name):
    """A DDS type that is described as `rosbags` defines it, and whose samples stay bytes."""
    package, _, kind = name.split("/")
    fields = {member: idl_of(field) for member, field in ROS.fielddefs[name][1]}
    struct = make_idl_struct(kind, f"{package}::msg::dds_::{kind}_", fields, dataclassify=False)

    def holding(data):
        sample = struct()
        sample.data = data
        return sample

    struct.serialize, struct.deserialize = lambda sample, **_: sample.data, holding
    return struct


class Peer:
    def __init__(self, node):
        self.participant = node

        def topic(name, kind):
            return Topic(node, f"rt/{NAMESPACE}/{name}", opaque(kind))

        self.readers = {n: DataReader(node, topic(n, k), STRICT_QOS) for n, k in TYPES.items()}
        self.writers = {
            kind: DataWriter(node, topic("cmd_vel", kind), DEFAULT_QOS) for kind in (TWIST, STAMPED)
        }

    def next_bytes(self, name):
        """Of a message that arrives after this call."""
        reader = self.readers[name]
        reader.take()
        taken = wait_for(lambda: [s for s in reader.take() if s.sample_info.valid_data], 0.01)
        return taken[0].data

    def next(self, name):
        return ROS.deserialize_cdr(self.next_bytes(name), TYPES[name])

    def pose(self):
        """The place as a complex number, and the heading."""
        pose = self.next("odom").pose.pose
        heading = 2 * math.atan2(pose.orientation.z, pose.orientation.w)
        return complex(pose.position.x, pose.position.y), heading

    def command(self, vx, vy=0.0, wz=0.0, stamp=None, frame=b"base_link"):
        vector = ROS.types["geometry_msgs/msg/Vector3"]
        message = ROS.types[TWIST](vector(vx, vy, 0.0), vector(0.0, 0.0, wz))
        if stamp is not None:
            at = ROS.types["builtin_interfaces/msg/Time"](*divmod(round(stamp * 1e9), 10**9))
            message = ROS.types[STAMPED](ROS.types["std_msgs/msg/Header"](at, "base_link"), message)
        kind = message.__msgtype__
        data = bytes(ROS.serialize_cdr(message, kind)).replace(b"base_link", frame)
        self.writers[kind].write(opaque(kind).deserialize(data))

    def drive_square(self):
        """Corner to corner, turning left on the spot at each, by `odom` alone."""
        corner, facing = self.pose()
        for _ in range(4):
            corner += cmath.rect(SIDE, facing)
            self._reach(corner, facing)
            facing += math.pi / 2
            self._reach(corner, facing)
        self.command(0.0)

    def _reach(self, goal, facing):
        def arrived():
            place, heading = self.pose()
            ahead = (goal - place) / cmath.rect(1, heading)
            turn = math.remainder(facing - heading, math.tau)
            if abs(ahead) < 0.03 and abs(turn) < 0.05:
                return True
            vx, vy = min(max(2 * ahead.real, -0.2), 0.2), min(max(2 * ahead.imag, -0.1), 0.1)
            self.command(vx, vy, min(max(2.5 * turn, -0.5), 0.5))
            return False

        wait_for(arrived, poll=0)  # `odom` sets the pace


@contextmanager
def bridge(*arguments, domain=DOMAIN):
    environment = os.environ | {"ROS_DOMAIN_ID": str(domain)}
    arguments = "ros2", "--namespace", NAMESPACE, *arguments
    with started(*arguments, env=environment, stderr=subprocess.PIPE) as process:
        yield process
