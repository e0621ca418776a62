"""A standing and a resting pose, for legs whose model gives one or none."""

import math
from dataclasses import dataclass

import numpy as np

from robotd.robot.description import Leg
from robotd.robot.kinematics import Kinematics
from robotd.robot.values import Array

HEIGHTS = (0.72, 0.78, 0.66, 0.84, 0.6, 0.9, 0.5)  # of a stretched leg; the best to stand at first
UNEVEN = 0.1  # of a stretched leg, by which the feet of a standing pose may differ in height
ROOM = 0.05  # rad that a pose of ours keeps from the limits
FREE_PLAY = np.tile([0.6, 1.2, 1.2], 4)  # rad about the standing pose, for a joint without limits
REST_STEPS = 50
PLACES = 3  # of an angle in the file


@dataclass(frozen=True)
class Stances:
    """Arrays hold each leg's three joints in turn."""

    legs: list[Leg]
    stand: Array
    ranges: Array
    guessed_ranges: bool

    @classmethod
    def find(cls, legs: list[Leg], limits: Array, poses: list[Array]) -> "Stances | None":
        """Takes the first of the model's own `poses` that stands, or else finds one."""
        stand = next((pose for pose in poses if _stands(legs, pose, limits)), None)
        if stand is None and (stand := _under_the_hips(legs, limits)) is None:
            return None
        free = limits[:, 1] - limits[:, 0] >= math.tau - ROOM
        ranges = np.where(free[:, None], stand[:, None] + np.outer(FREE_PLAY, (-1, 1)), limits)
        ranges = (
            np.column_stack(  # rounded inward
                [
                    np.ceil(ranges[:, 0] * 10**PLACES - 1e-6),
                    np.floor(ranges[:, 1] * 10**PLACES + 1e-6),
                ]
            )
            / 10**PLACES
        )
        bent = [_with_knee(leg, knee) for leg, knee in zip(legs, stand[2::3], strict=True)]
        return cls(bent, np.clip(stand.round(PLACES), *ranges.T), ranges, bool(free.any()))

    def rest(self, belly: float) -> Array:
        """Each foot comes straight up, until the belly is down or a joint is at its limit."""
        kinematics, rest = _kinematics(self.legs), self.stand
        feet = kinematics.feet(self.stand)
        for height in np.linspace(feet[:, 2], kinematics.foot_radius - belly, REST_STEPS):
            pose = _near(kinematics.angles(np.column_stack([feet[:, :2], height])), rest)
            if not _within(pose, self.ranges, ROOM).all():
                break
            rest = pose
        return rest.round(PLACES)


def _kinematics(legs: list[Leg]) -> Kinematics:
    return Kinematics(legs, [joint for leg in legs for joint in leg.joints])


def _stands(legs: list[Leg], pose: Array, limits: Array) -> bool:
    kinematics = _kinematics(legs)
    heights = -kinematics.feet(pose)[:, 2] / kinematics.length
    upright = min(HEIGHTS) < heights.mean() < max(HEIGHTS) + UNEVEN / 2 and np.ptp(heights) < UNEVEN
    return bool(upright and _within(pose, limits, 0).all())


def _under_the_hips(legs: list[Leg], limits: Array) -> Array | None:
    """Each knee points backward if its limits let it, and forward if not."""
    middle = np.clip(limits, -math.tau, math.tau).mean(axis=1)
    for height in HEIGHTS:
        options = []
        for knee in ("backward", "forward"):
            kinematics = _kinematics([leg.model_copy(update={"knee": knee}) for leg in legs])
            reach = [(0, leg.offset[0], leg.offset[1] - height * kinematics.length) for leg in legs]
            options.append(_near(kinematics.angles(kinematics.hips + reach), middle))
        backward_fits = _within(options[0], limits, ROOM).reshape(-1, 3).all(axis=1)
        pose = np.where(backward_fits.repeat(3), *options)
        if _within(pose, limits, ROOM).all():
            return pose
    return None


def _with_knee(leg: Leg, angle: float) -> Leg:
    thigh, shank = (math.atan2(-x, -z) for x, z in (leg.thigh, leg.shank))
    forward = math.sin(shank - thigh + leg.axes[2] * angle) > 0
    return leg.model_copy(update={"knee": "forward" if forward else "backward"})


def _near(angles: Array, others: Array) -> Array:
    """The same angles, on the turns nearest to the others."""
    turned: Array = angles + math.tau * np.round((others - angles) / math.tau)
    return turned


def _within(pose: Array, limits: Array, room: float) -> Array:
    inside: Array = (limits[:, 0] + room <= pose) & (pose <= limits[:, 1] - room)
    return inside
