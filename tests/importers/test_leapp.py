"""LEAPP bundles."""

import numpy as np
import pytest

from tests.importers.exports import POSE, manifest, policy, refused, state
from tests.importers.leapp import DRIVEN, bundle
from tests.networks import JOINTS, STAND

ANSWERS = {"default_pose": [POSE[joint] for joint in DRIVEN]}


def first_joint(controller, ticks):
    tilted = state(orientation=[0.8, 0.6, 0, 0])
    return [controller.step(tilted, np.zeros(3))[JOINTS.index(DRIVEN[0])] for _ in range(ticks)]


def test_inputs_are_raw_outputs_are_final_and_gains_come_from_the_network(tmp_path):
    settings = manifest(bundle(tmp_path), **ANSWERS)
    assert settings["joints"] == DRIVEN
    assert settings["gains"] == {"kp": [10, 20, 30, 40, 50, 60], "kd": [5, 10, 15, 20, 25, 30]}
    assert settings["inputs"]["joint_pos"] == {
        "terms": [{"term": "joint_position", "pick": JOINTS}]
    }
    assert settings["inputs"]["last_in"] == {"feedback": "last_out"}
    controller = policy(tmp_path, **ANSWERS)
    assert first_joint(controller, 2) == pytest.approx([0.6, 1.2])  # x comes first
    assert controller.step(state(), np.zeros(3))[6:] == pytest.approx(STAND[6:])


def test_state_starts_from_its_initial_values_at_every_reset(tmp_path):
    controller = policy(bundle(tmp_path, start=0.1), **ANSWERS)
    assert first_joint(controller, 2) == pytest.approx([0.7, 1.3])
    controller.reset(state())
    assert first_joint(controller, 1) == pytest.approx([0.7])


def test_several_networks_are_joined_into_one(tmp_path):
    controller = policy(bundle(tmp_path, start=0.2, second=True), **ANSWERS)
    assert first_joint(controller, 2) == pytest.approx([0.4, 0.7])


def test_the_default_pose_and_a_missing_rate_are_asked_for(tmp_path):
    refused(bundle(tmp_path, frequency=None), "--rate.*--default-pose")


@pytest.mark.parametrize(
    ("changes", "words"),
    [({"spin": "root_ang_vel_w"}, "in the body frame"), ({"varying": True}, "changes its gains")],
)
def test_what_a_robot_cannot_give_is_refused(tmp_path, changes, words):
    refused(bundle(tmp_path, **changes), words, **ANSWERS)


def test_a_part_that_was_changed_or_cut_short_is_refused(tmp_path):
    path = bundle(tmp_path) / "walk.safetensors"
    path.write_bytes(path.read_bytes()[:-4])
    refused(tmp_path, "cut short", **ANSWERS)
    path = bundle(tmp_path) / "walk.onnx"
    path.write_bytes(path.read_bytes().replace(b"policy", b"edited"))
    refused(tmp_path, "not the file that was exported", **ANSWERS)
