"""Replays a trainer's trace through a policy, and compares what the two computed."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from robotd.control.estimator import Estimator
from robotd.control.policy.files import PolicyFiles
from robotd.control.policy.glossary import describe
from robotd.control.policy.policy import Policy
from robotd.robot.errors import InputError, suggest
from robotd.robot.files import reading
from robotd.robot.profile import Profile
from robotd.robot.rotations import down
from robotd.robot.values import GRAVITY, Array, BodyState, Readings

TOLERANCE = 1e-4
MAX_TRACE_BYTES = 1024**3  # unpacked


@dataclass(frozen=True)
class Verdict:
    ok: bool
    max_obs_error: float
    max_target_error: float
    diagnosis: str
    ticks: int


class Trace:
    """Arrays with a row a tick. Joint arrays are handed out in the robot's order."""

    def __init__(self, path: Path) -> None:
        self._path = path
        with reading(path) as file:
            try:
                if sum(item.file_size for item in zipfile.ZipFile(file).filelist) > MAX_TRACE_BYTES:
                    raise InputError(f"{path} unpacks to over 1 GiB. Record a shorter trace.")
                file.seek(0)
                self._arrays = dict(np.load(file, allow_pickle=False))
            except Exception as error:  # zip, zlib and numpy each have their own
                raise InputError(
                    f"{path} is not a trace ({error}). Save plain arrays with numpy.savez."
                ) from error
        self.ticks = len(np.atleast_1d(self._array("joint_pos")))
        if not self.ticks:
            raise InputError(f"{path} holds no ticks. Record the trace again.")

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def _array(self, name: str) -> Array:
        if name not in self:
            raise InputError(f"{self._path} has no array '{name}'. {suggest(name, self._arrays)}")
        return np.asarray(self._arrays[name])

    def numbers(self, name: str, *shape: int) -> Array:
        array = self._array(name)
        if array.dtype.kind not in "fiu" or array.size != np.prod(shape):
            raise InputError(
                f"'{name}' in {self._path} is {array.dtype} {list(array.shape)}, where numbers "
                f"{list(shape)} are needed. Check that the trace is of this policy."
            )
        if not np.isfinite(array).all():
            raise InputError(f"'{name}' in {self._path} holds NaN. Record the trace again.")
        return array.reshape(shape)

    def rows(self, name: str, width: int) -> Array:
        return self.numbers(name, self.ticks, width)

    def by_joint(self, name: str, rows: int, joints: list[str]) -> Array:
        names = self._array("joint_names").astype(str).ravel().tolist()
        if missing := [joint for joint in joints if joint not in names]:
            raise InputError(f"{self._path} lacks {', '.join(missing)}. Check 'joint_names'.")
        return self.numbers(name, rows, len(names))[:, [names.index(joint) for joint in joints]]


def verify(files: PolicyFiles, profile: Profile, trace: Trace) -> Verdict:
    policy, joints = Policy(files, profile), files.manifest.joints
    generator, feeds = policy.decoder.generator, policy.observer.feeds

    def on_robot(name: str, rows: int = trace.ticks) -> Array:
        values = np.tile(policy.stance, (rows, 1))
        values[:, policy.joints] = trace.by_joint(name, rows, joints)
        return values

    states = _states(trace, files, profile, on_robot("joint_pos"), on_robot("joint_vel"))
    commands, expected_targets = trace.rows("command", 3).astype(float), on_robot("joint_target")
    expected = {name: trace.rows(name, feed.size) for name, feed in feeds.items()}
    target = on_robot("joint_target0", 1)[0] if "joint_target0" in trace else policy.stance
    policy.reset(states[0])
    if generator and "phase0" in trace:
        generator.phase[:] = trace.numbers("phase0", 4)
    base_frequency = trace.rows("f0", 1) if "f0" in trace else None

    obs_error = target_error = 0.0
    findings: list[str] = []
    for tick, state in enumerate(states):
        if generator and base_frequency is not None:
            generator.paced, generator.base_frequency = False, base_frequency[tick]
        state.joint_target = target
        target = policy.step(state, commands[tick])
        for name in feeds:
            slot, error = _worst(policy.inputs[name].ravel(), expected[name][tick])
            obs_error = max(obs_error, error)
            if error > TOLERANCE and not findings:
                term = describe(policy.observer, name, slot)
                findings.append(f"At tick {tick}, {term} is off by {error:.3g}.")
        joint, error = _worst(target, expected_targets[tick])
        target_error = max(target_error, error)
        if error > TOLERANCE and not findings:
            findings.append(
                f"At tick {tick} the inputs agree, but the target of {profile.joints[joint]} is "
                f"off by {error:.3g}. Check 'action'."
            )
    diagnosis = findings[0] if findings else f"Inputs and targets agree to {TOLERANCE:g}."
    return Verdict(not findings, obs_error, target_error, diagnosis, trace.ticks)


def _worst(ours: Array, theirs: Array) -> tuple[int, float]:
    errors = np.nan_to_num(abs(ours - theirs.astype(float)), nan=np.inf)
    return int(errors.argmax()), float(errors.max())


def _states(
    trace: Trace, files: PolicyFiles, profile: Profile, position: Array, velocity: Array
) -> list[BodyState]:
    """The trace's own linear velocity where it has one, else the estimator's."""
    orientation, gyro = trace.rows("quat_wxyz", 4), trace.rows("gyro", 3)
    accel = trace.rows("accel", 3) if "accel" in trace else -GRAVITY * down(orientation)
    known = trace.rows("lin_vel", 3) if "lin_vel" in trace else None
    # The trainer's joints are whatever it recorded, even where this robot's would be estimated.
    estimator = Estimator(
        profile.model_copy(update={"starts_blind": False, "joint_velocity": "reported"})
    )
    estimator.reset(position[0])
    states, unused = [], np.empty(0)
    for i in range(trace.ticks):
        joints = position[i], velocity[i], unused, unused, unused, unused
        readings = Readings(i, *joints, orientation[i], gyro[i], accel[i])
        states.append(estimator.predict(readings, position[i], 1 / files.manifest.rate))
        estimator.correct(states[-1])
        if known is not None:
            states[-1].linear_velocity = known[i]
    return states
