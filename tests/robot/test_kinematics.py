import mujoco
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from robotd.robot.kinematics import Kinematics
from robotd.robot.rotations import cross_matrix, down, rotation_matrix
from robotd.sim.build import build_spec
from robotd.sim.mjcf import find_legs
from tests.rig import description

ROBOT = description()
JOINTS = list(ROBOT.joints)
LEGS = Kinematics(ROBOT.legs.values(), JOINTS)
seeds = st.integers(0, 2**32)


def odd_robot(rng):
    """Bent links, dropped hips and axes that point either way."""
    legs = {
        name: leg.model_dump()
        | {
            "offset": [leg.offset[0], rng.uniform(-0.02, 0.02)],
            "thigh": [rng.uniform(-0.03, 0.03), -0.11],
            "shank": [rng.uniform(-0.03, 0.03), -0.13],
            "axes": rng.choice([-1, 1], 3).tolist(),
        }
        for name, leg in ROBOT.legs.items()
    }
    return description(legs=legs)


@given(seeds)
def test_feet_are_where_mujoco_puts_them(seed):
    rng = np.random.default_rng(seed)
    robot, angles = odd_robot(rng), rng.uniform(-3, 3, 12)
    model = build_spec(robot).compile()
    data = mujoco.MjData(model)
    data.qpos[7:] = angles
    mujoco.mj_kinematics(model, data)
    shanks = [model.body(leg.joints[2]) for leg in robot.legs.values()]
    theirs = [data.geom_xpos[shank.geomadr[0] + 1] for shank in shanks]
    assert Kinematics(robot.legs.values(), JOINTS).feet(angles) == pytest.approx(np.array(theirs))
    found = Kinematics(find_legs(model, list(range(1, 13)), model.key("home").qpos, "imu"), JOINTS)
    assert found.feet(angles) == pytest.approx(np.array(theirs))


@given(seeds)
def test_inverse_kinematics_undoes_forward_kinematics_for_a_whole_batch(seed):
    angles = np.random.default_rng(seed).uniform(
        [-0.6, 0.2, -2] * 4, [0.6, 1.2, -0.4] * 4, (2, 3, 12)
    )
    assert LEGS.angles(LEGS.feet(angles)) == pytest.approx(angles)


@given(seeds, st.sampled_from([0, 0.01, 0.1, 100]))
def test_a_foot_out_of_reach_still_gives_angles(seed, spread):
    feet = LEGS.hips + np.random.default_rng(seed).normal(0, spread, (4, 3))
    assert np.isfinite(LEGS.angles(feet)).all()


@given(seeds)
def test_rotations_agree_with_mujoco_and_numpy(seed):
    rng = np.random.default_rng(seed)
    quaternion, (a, b), matrix = rng.normal(size=4), rng.normal(size=(2, 3)), np.zeros(9)
    quaternion /= np.linalg.norm(quaternion)
    mujoco.mju_quat2Mat(matrix, quaternion)
    assert rotation_matrix(quaternion).ravel() == pytest.approx(matrix)
    assert down(quaternion) == pytest.approx(-matrix[6:])
    assert cross_matrix(a) @ b == pytest.approx(np.cross(a, b))
