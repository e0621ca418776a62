"""Reads what the control code needs to know out of somebody's MuJoCo model."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mujoco
import numpy as np

from robotd.robot.description import MAX_JOINTS, Leg, Limits
from robotd.robot.errors import InputError
from robotd.robot.files import read_bytes
from robotd.robot.profile import Profile
from robotd.robot.values import GRAVITY, Array

MAX_BYTES = 16 * 1024 * 1024
JOINT_SPEED = 40.0  # rad/s; such models have direct drives, and policies use their speed
ALIGNED = 0.999  # cosine between a joint's axis and the body's x or y
# Without a policy's gains: in units of weight times standing height, and in seconds of that.
STIFFNESS, DAMPING = 2.0, 0.025


@contextmanager
def loading(path: Path) -> Iterator[None]:
    """Turns MuJoCo's complaints about this model into ours."""
    try:
        yield
    except (ValueError, OSError, mujoco.FatalError) as error:
        cause = " ".join(str(error).split())
        raise InputError(f"MuJoCo cannot load {path}: {cause}. Correct the model.") from error


def parse_spec(path: Path, text: bytes) -> Any:
    """MuJoCo reads only a name that ends in .xml, and looks for includes and meshes beside it."""
    name = f"{path}.xml"
    return mujoco.MjSpec.from_file(name, include={name: text})


def read_spec(path: Path) -> Any:
    with loading(path):
        spec = parse_spec(path, read_bytes(path, MAX_BYTES))
        model = spec.compile()
    needs = {
        'a <site name="imu"> on the trunk': spec.site("imu") is not None,
        'a <key name="home"> with its standing pose': spec.key("home") is not None,
        "a <freejoint> on the trunk, as its first joint": model.njnt > 0
        and model.jnt_type[0] == mujoco.mjtJoint.mjJNT_FREE,
        f"one actuator on each of 1 to {MAX_JOINTS} named hinge joints": _plainly_actuated(model),
    }
    if missing := [what for what, present in needs.items() if not present]:
        raise InputError(f"{path} needs {' and '.join(missing)}. Add that to the model.")
    return spec


def _plainly_actuated(model: Any) -> bool:
    joints = model.actuator_trnid[:, 0]
    return bool(
        0 < model.nu == len(set(joints)) <= MAX_JOINTS
        and (model.actuator_trntype == mujoco.mjtTrn.mjTRN_JOINT).all()
        and (model.jnt_type[joints] == mujoco.mjtJoint.mjJNT_HINGE).all()
        and all(model.joint(joint).name for joint in joints)
    )


def profile_of_model(model: Any, name: str) -> Profile:
    joints = sorted(model.actuator_trnid[:, 0])
    home = model.key("home").qpos
    ranges = np.where(model.jnt_limited[joints, None], model.jnt_range[joints], [-7.0, 7.0])
    mass = model.body_subtreemass[model.jnt_bodyid[0]]
    own_kp = -model.actuator_biasprm[model.actuator_trnid[:, 0].argsort(), 1]
    kp = np.where(own_kp > 0, own_kp, STIFFNESS * mass * GRAVITY * abs(home[2]))
    return Profile(
        name=name,
        joints=tuple(model.joint(joint).name for joint in joints),
        lower=tuple(ranges[:, 0]),
        upper=tuple(ranges[:, 1]),
        stand=tuple(home[model.jnt_qposadr[joints]]),
        rest=None,
        kp=tuple(kp),
        kd=tuple(kp * DAMPING),
        legs=find_legs(model, joints, home, "imu"),
        mass=mass,
        limits=Limits(joint_speed=JOINT_SPEED),
    )


def find_legs(model: Any, joints: list[int], pose: Array, site: str) -> tuple[Leg, ...]:
    """Four chains of a roll and two pitch joints, in the frame of `site`; or none."""
    data = mujoco.MjData(model)
    data.qpos[model.jnt_qposadr[joints]] = 0
    mujoco.mj_kinematics(model, data)
    origin, axes = data.site(site).xpos, data.site(site).xmat.reshape(3, 3)

    legs = []
    for last in joints:
        chain = [
            j for j in joints if model.jnt_bodyid[j] in _lineage(model, model.jnt_bodyid[last])
        ]
        if len(chain) != 3 or (foot := _foot(model, data, last)) is None:
            continue
        alignment = (data.xaxis[chain] @ axes)[[0, 1, 2], [0, 1, 1]]
        if abs(alignment).min() < ALIGNED:
            continue
        roll, pitch, knee, sole = (np.vstack([data.xanchor[chain], foot[0]]) - origin) @ axes
        thigh, shank = (knee - pitch)[::2], (sole - knee)[::2]
        bend = math.atan2(*-shank) - math.atan2(*-thigh)
        bend += alignment[2] * pose[model.jnt_qposadr[last]]
        leg = {
            "joints": [model.joint(joint).name for joint in chain],
            "hip": [pitch[0], roll[1], roll[2]],
            "offset": [sole[1] - roll[1], pitch[2] - roll[2]],
            "thigh": thigh.tolist(),
            "shank": shank.tolist(),
            "knee": "forward" if math.sin(bend) > 0 else "backward",
            "axes": np.sign(alignment).astype(int).tolist(),
            "foot_radius": min(foot[1], 0.2),
        }
        if all(0.005 <= math.hypot(*link) <= 2 for link in (thigh, shank)):
            legs.append(Leg.model_validate(leg))
    return tuple(legs) if len(legs) == 4 else ()


def _lineage(model: Any, body: int) -> list[int]:
    return [body, *_lineage(model, model.body_parentid[body])] if body else []


def _foot(model: Any, data: Any, knee: int) -> tuple[Array, float] | None:
    """The centre and radius of the ball, or capsule end, that is furthest from the knee."""
    balls = []
    for geom in range(model.ngeom):
        if model.jnt_bodyid[knee] in _lineage(model, model.geom_bodyid[geom]):
            radius, half_length, _ = model.geom_size[geom]
            along = data.geom_xmat[geom].reshape(3, 3)[:, 2] * half_length
            centre = data.geom_xpos[geom]
            if model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_SPHERE:
                balls.append((centre, radius))
            elif model.geom_type[geom] == mujoco.mjtGeom.mjGEOM_CAPSULE:
                balls += [(centre + along, radius), (centre - along, radius)]
            elif 4 * model.geom_rbound[geom] < np.linalg.norm(centre - data.xanchor[knee]):
                balls.append((centre, np.median(model.geom_aabb[geom, 3:])))  # a pad or a wheel
            else:  # the middle of each face of its bounding box
                middle, half = np.split(model.geom_aabb[geom], 2)
                faces = middle + np.vstack([np.diag(half), -np.diag(half)])
                balls += [(centre + data.geom_xmat[geom].reshape(3, 3) @ f, 0.0) for f in faces]
    return max(
        balls, key=lambda ball: np.linalg.norm(ball[0] - data.xanchor[knee]) + ball[1], default=None
    )
