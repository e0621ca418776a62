"""From a network's output to joint targets, in the manifest's order. Any leading dimensions."""

from collections.abc import Callable

import numpy as np

from robotd.control.policy.resolver import Resolver, Slots
from robotd.control.policy.trajectory_generator import TrajectoryGenerator
from robotd.robot.profile import Profile
from robotd.robot.values import Array, Batch, BodyState, Rows


class Decoder:
    def __init__(self, manifest: Resolver, profile: Profile, batch: Batch = ()) -> None:
        spec, joints, place = (
            manifest.manifest.action,
            manifest.manifest.joints,
            manifest.at("action"),
        )
        self.generator: TrajectoryGenerator | None = None
        slots: Slots = joints
        if spec.generator:
            self.generator = TrajectoryGenerator(
                spec.generator, place.at("generator"), profile, batch
            )
            slots = self.generator.WIDTH
        self.scale = place.at("scale").array(spec.scale or 0.0, joints)
        offset = "default_pose" if spec.offset is None else spec.offset
        self.offset = place.at("offset").array(offset, joints)
        self._clip = spec.clip and place.at("clip").bounds(spec.clip, slots)
        self._target_clip = spec.target_clip and place.at("target_clip").bounds(
            spec.target_clip, joints
        )
        self._filter = spec.filter
        self._default_pose = manifest.default_pose()
        self._targets = np.zeros((*batch, len(joints)))
        self.action = np.zeros((*batch, slots if isinstance(slots, int) else len(slots)))
        # What a policy can observe of its own actions.
        self.terms: dict[str, tuple[Callable[[], Array], Slots]] = {
            "last_action": (lambda: self.action, slots),
            **(self.generator.terms() if self.generator else {}),
        }

    def reset(self, rows: Rows = ...) -> None:
        self.action[rows] = 0
        self._targets[rows] = self._default_pose
        if self.generator:
            self.generator.reset(rows)

    def decode(self, output: Array, state: BodyState) -> Array:
        self.action = action = output.astype(float)
        if self._clip:
            np.clip(action, *self._clip, out=action)
        if self.generator:
            targets = self.generator.advance(action, state.gravity)
        else:
            targets = action * self.scale + self.offset
        if self._target_clip:
            np.clip(targets, *self._target_clip, out=targets)
        if self._filter < 1:
            self._targets += self._filter * (targets - self._targets)
            return self._targets.copy()
        return targets
