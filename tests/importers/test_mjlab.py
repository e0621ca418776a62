"""mjlab's ONNX metadata, alone and in its run's folder."""

import math

import pytest

from tests.importers.exports import (
    GYRO,
    JOINT_POS,
    MOTORS,
    angles,
    dump,
    manifest,
    network,
    policy,
    refused,
    seen,
    terms_of,
)
from tests.networks import JOINTS, STAND

ALONE = {"rate": 50, "action_clip": math.inf}
MDP = "mjlab.envs.mdp.observations"


def mjlab(folder, width=15, **changes):
    def listed(numbers):
        return ",".join(f"{number:.3f}" for number in numbers)

    metadata = {
        "run_path": "local",
        "joint_names": ",".join(JOINTS),
        "joint_stiffness": listed([20] * 12),
        "joint_damping": listed([1] * 12),
        "default_joint_pos": listed(STAND),
        "command_names": "twist",
        "observation_names": "base_ang_vel,joint_pos",
        "action_scale": "0.25",
        "observation_terms_scale": "1.000,1.000",
        "observation_terms_clip": "-inf;inf,-inf;inf",
        "observation_terms_history_length": "0.000,0.000",
        "observation_terms_flatten_history_dim": "1.000,1.000",
    } | changes
    return network(folder / "run.onnx", width, {key: v for key, v in metadata.items() if v})


def test_mjlab_joint_pos_is_relative_and_its_rate_is_asked_for(tmp_path):
    refused(mjlab(tmp_path), "--rate HZ.*--action-clip")
    assert terms_of(mjlab(tmp_path), **ALONE) == [GYRO, JOINT_POS]


@pytest.mark.parametrize("clips", ["-1.000;1.500,-inf;inf", "[-1.0, 1.5],[-inf, inf]"])
def test_mjlab_inner_lists_have_semicolons_or_brackets(tmp_path, clips):
    path = mjlab(
        tmp_path,
        18,
        observation_terms_clip=clips,
        observation_terms_scale="1.000;2.000;4.000,1.000",
        observation_terms_history_length="2.000,0.000",
    )
    assert seen(policy(path, **ALONE), 2) == [1, 2, 4, 1.5, 3, 6, *angles(2)]


def test_mjlab_placeholder_gains_are_asked_for(tmp_path):
    gains = {
        "joint_stiffness": ",".join(["1.000"] * 12),
        "joint_damping": ",".join(["-0.000"] * 12),
    }
    refused(mjlab(tmp_path, **gains), "--rate.*--kp.*placeholder.*--kd")


def test_older_mjlab_files_prove_no_scale_of_one(tmp_path):
    path = mjlab(tmp_path, observation_terms_scale=None)
    refused(path, "--obs-scale", **ALONE)
    assert terms_of(path, **ALONE, obs_scale={"base_ang_vel": 0.25})[0] == GYRO | {"scale": 0.25}


def test_an_mjlab_run_folder_leaves_nothing_open(tmp_path):
    mjlab(tmp_path, observation_terms_scale=None)
    dump(tmp_path / "agent.yaml", {"algorithm": {}})
    (tmp_path / "env.yaml").write_text(
        "decimation: 4\nsim: {mujoco: {timestep: 0.0025}}\n"
        "observations: {actor: {terms: {joint_pos: {scale: null}, base_ang_vel: {scale: 0.5,\n"
        "  func: !!python/name:mjlab.envs.mdp.observations.builtin_sensor '' }}}}\n"
    )
    assert manifest(tmp_path)["rate"] == 100
    assert terms_of(tmp_path) == [GYRO | {"scale": 0.5}, JOINT_POS]


def test_mjlab_passive_joints_are_told_apart_by_the_file_or_the_user(tmp_path):
    passive = {
        "joint_names": ",".join(["tail", *JOINTS]),
        "default_joint_pos": ",".join(map(str, [0.5, *STAND])),
    }
    refused(mjlab(tmp_path, **passive), "Only 12 of these joints have a motor", **ALONE)
    assert manifest(tmp_path, **ALONE, joint_order=JOINTS)["default_pose"] == STAND
    named = mjlab(tmp_path, action_names=",".join(JOINTS), **passive)
    assert manifest(named, **ALONE)["default_pose"] == STAND


def run(folder, terms=None, actions=None):
    env = {"decimation": 4, "sim": {"mujoco": {"timestep": 0.005}}, "actions": actions}
    dump(folder / "params/env.yaml", env | {"observations": {"actor": {"terms": terms}}})
    dump(folder / "params/agent.yaml", {"algorithm": {}})
    return folder


def test_a_tracking_policy_is_refused(tmp_path):
    refused(mjlab(tmp_path, command_names="motion"), "tracks a recorded motion")


def test_a_terms_function_and_joints_win_over_its_key(tmp_path):
    mjlab(tmp_path, observation_names="down,joint_pos")
    chosen = {"asset_cfg": {"joint_names": MOTORS, "preserve_order": True}}
    terms = {
        "down": {"func": f"{MDP}.projected_gravity"},
        "joint_pos": {"func": f"{MDP}.joint_pos", "params": chosen},
    }
    assert terms_of(run(tmp_path, terms)) == [
        {"term": "gravity"},
        {"term": "joint_position", "pick": MOTORS},
    ]


def test_the_order_of_actions_is_stated_or_asked_for_where_versions_differ(tmp_path):
    assert (
        manifest(mjlab(tmp_path, action_joint_names=",".join(MOTORS)), **ALONE)["joints"] == MOTORS
    )
    mjlab(tmp_path)
    run(tmp_path, actions={"joint_pos": {"actuator_names": MOTORS, "preserve_order": True}})
    refused(tmp_path, "--joint-order NAMES.*preserve_order")
    assert manifest(tmp_path, joint_order=MOTORS)["joints"] == MOTORS
    assert terms_of(tmp_path, joint_order=MOTORS)[1] == JOINT_POS | {"pick": JOINTS}
    refused(run(tmp_path, actions={"a": {"scale": 1}, "b": {"scale": 1}}), "only one of these")


def test_the_run_gives_the_scale_that_the_metadata_rounded(tmp_path):
    mjlab(tmp_path, action_scale="0.373")
    run(tmp_path, actions={"joint_pos": {"scale": {".*": 0.37275}}})
    assert manifest(tmp_path)["action"]["scale"] == 0.37275
    refused(run(tmp_path, actions={"joint_pos": {"scale": 0.5}}), "both of one run")
