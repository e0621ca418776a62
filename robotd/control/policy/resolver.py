"""Turns a manifest's numbers into arrays of the right width, or into an error at their line."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from robotd.control.policy.manifest import Manifest, Numbers
from robotd.robot.document import Document
from robotd.robot.errors import InputError, suggest
from robotd.robot.values import Array

Slots = Sequence[str] | int  # the joints that values belong to, or only how many there are


@dataclass(frozen=True)
class Resolver:
    manifest: Manifest
    document: Document
    keys: tuple[str | int, ...] = ()

    def at(self, *keys: str | int) -> "Resolver":
        return Resolver(self.manifest, self.document, (*self.keys, *keys))

    def error(self, message: str) -> InputError:
        return self.document.error(self.keys, message)

    def default_pose(self) -> Array:
        top = Resolver(self.manifest, self.document, ("default_pose",))
        if isinstance(self.manifest.default_pose, str):
            raise top.error("should be numbers.")
        return top.array(self.manifest.default_pose, self.manifest.joints)

    def array(self, numbers: Numbers, slots: Slots) -> Array:
        width = slots if isinstance(slots, int) else len(slots)
        if numbers == "default_feet":
            if not self.manifest.action.generator:
                raise self.error("default_feet needs an action of type trajectory_generator.")
            numbers = [x for foot in self.manifest.action.generator.feet for x in foot]
        if isinstance(numbers, str):
            numbers = dict(zip(self.manifest.joints, self.default_pose(), strict=True))
        if isinstance(numbers, dict):
            numbers = self._by_joint(numbers, slots)
        if isinstance(numbers, list) and len(numbers) != width:
            raise self.error(f"has {len(numbers)} numbers. Give one, or {width}.")
        return np.full(width, numbers, dtype=float)

    def bounds(self, bounds: tuple[Numbers, Numbers] | None, slots: Slots) -> tuple[Array, Array]:
        low, high = (self.array(bound, slots) for bound in bounds or (-np.inf, np.inf))
        if (low > high).any():
            raise self.error("should be [lowest, highest].")
        return low, high

    def _by_joint(self, numbers: dict[str, float], slots: Slots) -> list[float]:
        if isinstance(slots, int):
            raise self.error("this is no per-joint value. Give one number or a list.")
        for joint in numbers:
            if joint not in self.manifest.joints:
                raise self.at(joint).error(f"no such joint. {suggest(joint, self.manifest.joints)}")
        if missing := [joint for joint in slots if joint not in numbers]:
            raise self.error(f"lacks {', '.join(missing)}. Give every joint a value.")
        return [numbers[joint] for joint in slots]
