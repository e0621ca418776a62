"""The metadata that mjlab puts in its ONNX files, with the run's env.yaml where that is at hand."""

import re
from typing import Any

from robotd.importers import patterns, terms
from robotd.importers.export import SOLE_INPUT, Answers, Export, Question, UnansweredError
from robotd.importers.formats import agent
from robotd.importers.joints import by_joint, given_order
from robotd.importers.run import Kind, Run
from robotd.importers.tree import UNBOUNDED, Node, rate_of

MAX_TEXT = 20_000
NAMES = terms.OWN_NAMES | {
    "joint_pos": "joint_pos_rel",
    "actions": "last_action",
    "command": "generated_commands",
}
SETTINGS = ("scale", "clip", "history_length", "flatten_history_dim")
VELOCITY_COMMANDS = ("twist", "velocity", "base_velocity")


def read(run: Run, answers: Answers) -> Export:
    texts, env = run.find(Kind.MJLAB), run.find(Kind.MJLAB_ENV)
    root = Node({key: _split(text) for key, text in texts.value.items()}, texts.blame)
    if "anchor_body_name" in root or "motion" in (root.get("command_names").value or ()):
        raise root.error("this policy tracks a recorded motion. robotd gives only velocities.")
    names = root["observation_names"].names()
    group = env.get("observations", "actor") or env.get("observations", "policy")
    meanings = [_meaning(name, root, group, answers) for name in names]

    every = root["joint_names"].names()
    joints = _actuated(root, every, answers)
    export = Export(
        joints,
        {},
        default_pose=root["default_joint_pos"].by_joint(every),
        action_scale=root["action_scale"].by_joint(joints),
    )
    if offset := root.get("action_offset"):
        export.action_offset = offset.by_joint(joints)
    in_tree_order = [joint for joint in every if joint in joints]
    geared = every if len(list(root["joint_stiffness"])) == len(every) else in_tree_order
    kp, kd = (root[key].by_joint(geared) for key in ("joint_stiffness", "joint_damping"))
    # Those are what a torque motor's gain and bias read as, whatever controller drives it.
    real = [joint for joint in joints if (kp[joint], kd[joint]) != (1, 0)]
    export.kp, export.kd = ({joint: gain[joint] for joint in real} for gain in (kp, kd))

    observed = [
        (terms.stock(meaning, joints if meaning == "last_action" else in_tree_order), settings)
        for meaning, settings in zip(meanings, _settings(root, group, answers), strict=True)
    ]
    observed = [(terms.clipped_and_scaled(term, settings), settings) for term, settings in observed]
    export.inputs[SOLE_INPUT], export.time_axis = terms.isaac_history(observed, root)
    if env:
        _read_env(export, env)
    return agent.complete(export, run.find(Kind.AGENT))


def _split(text: str) -> list[Any]:
    """Commas part the entries. An inner list has semicolons, or brackets."""
    entries: list[Any] = re.findall(r"[\[(][^\[\]()]*[\])]|[^,\s][^,]*", text[:MAX_TEXT])
    return [
        re.split("[,;]", entry.strip("[]() ")) if re.search("[,;]", entry) else entry.strip("[]() ")
        for entry in entries
    ]


def _meaning(name: str, root: Node, group: Node, answers: Answers) -> str:
    known, place = NAMES, root["observation_names"]
    if (function := group.get("terms", name, "func")) and not function.text().startswith("mjlab."):
        known, place = {}, function  # a project's own, under a stock name
    commands = root.get("command_names")
    if name == "command" and commands and commands.names()[0] not in VELOCITY_COMMANDS:
        known, place = {}, commands
    return terms.stock_name(name, known, answers, place)


def _actuated(root: Node, every: list[str], answers: Answers) -> list[str]:
    """In the order of the actions. `joint_names` has the passive joints too."""
    for named in filter(None, map(root.get, ("action_target_names", "action_names"))):
        if set(named.names()) <= set(every):
            return named.names()
    if (count := len(list(root["joint_stiffness"]))) == len(every):
        return every
    why = f"Only {count} of these joints have a motor; name those: {', '.join(every)}."
    given = given_order(answers, why)
    if len(given) != count or given != [joint for joint in every if joint in given]:
        raise UnansweredError(Question(f"{why} Keep that order.", "--joint-order NAMES"))
    return given


def _settings(root: Node, group: Node, answers: Answers) -> list[Node]:
    """Each term's scale, clip and history. Older files lack them, which proves no scale of 1."""
    names = root["observation_names"].names()
    found: list[dict[str, Any]] = [{} for _ in names]
    for key in SETTINGS:
        if column := root.get(f"observation_terms_{key}"):
            if len(column.value) != len(names):
                raise column.error(f"should have an entry for each of {', '.join(names)}.")
            for settings, value in zip(found, column.value, strict=True):
                settings[key] = value
        elif group:
            overridden = "history" in key and group.get("history_length")
            for settings, name in zip(found, names, strict=True):
                settings[key] = (group if overridden else group["terms"][name]).get(key).value
    if not (answers.obs_scale or "scale" in found[0]):
        why = (
            "This older export does not hold the observations' scales. Give 1 for none, or such "
            "as base_ang_vel=0.25,joint_vel=0.05, or the run's env.yaml with --with."
        )
        raise UnansweredError(Question(why, "--obs-scale 1|TERM=N,..."))
    for name, scale in by_joint(answers.obs_scale, names, "--obs-scale").items():
        found[names.index(name)]["scale"] = scale
    return [Node(value, root.blame, (name,)) for name, value in zip(names, found, strict=True)]


def _read_env(export: Export, env: Node) -> None:
    export.rate = rate_of(env["sim"]["mujoco"]["timestep"], env["decimation"])
    for _, command in env.get("commands").items():
        export.command_range |= terms.command_range(command.get("ranges"))
    for _, action in env.get("actions").items():
        if not action.get("use_default_offset").flag(default=True):
            export.action_offset = patterns.numbers(action.get("offset"), export.joints, 0.0)
        if clips := patterns.values(action.get("clip"), export.joints, Node.interval):
            export.target_clips = [clips.get(j, [-UNBOUNDED, UNBOUNDED]) for j in export.joints]
