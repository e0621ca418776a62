"""Sees a change of the legs' lengths through, and watches their actuators."""

import numpy as np

from robotd.robot.leg_board import ACTUATORS
from robotd.robot.shape import ARRIVED, Activity, Shape, check_shape
from robotd.robot.values import Array, Readings

CONCERNS = {
    Activity.STALLED: "The {} has stalled, which stopped the change of shape. "
    "Check it for an obstacle, and ask for the shape again.",
    Activity.BAD_SWITCH: "The {}'s end switch trips too early, so the shape is kept. "
    "Check its wire, and run `robotd calibrate --legs`.",
    Activity.SILENT: "The leg board is silent, so the shape is kept. Check its cable.",
}
BLIND = {
    Activity.HOMING: "the {} is homing",
    Activity.UNKNOWN: "the {} has not been homed",
    Activity.SILENT: "the board is silent",
}


class Shaper:
    def __init__(self, travel: Shape | None) -> None:
        self._travel = travel
        self.lengths: Array = np.zeros(len(ACTUATORS))  # the last known; replaced, never changed
        self.wanted: Shape | None = None
        self.goal: Shape | None = None  # for the actuators now; None keeps them still
        self.concern = ""  # why the shape is stuck, for the user
        self.doubt = ""  # why `lengths` may be wrong
        self.astray = False  # they may be changing unseen
        self._moving = False

    def order(self, shape: Shape) -> None:
        check_shape(shape, self._travel)
        self.wanted, self.goal = shape, None

    def take(self, readings: Readings) -> None:
        measured, activities = readings.lengths, readings.actuators.tolist()
        if (measured != self.lengths).any() and np.isfinite(measured).all():
            self.lengths = measured.copy()
        self.concern, self.doubt = _first(CONCERNS, activities), _first(BLIND, activities)
        if Activity.SILENT in activities:
            self.astray |= self._moving or self.goal is not None
        else:
            self.astray, self._moving = bool(self.doubt), Activity.MOVING in activities
        # An earlier stall gets another try: the actuators forget it once they have a goal.
        stuck = self.goal is not None and Activity.STALLED in activities
        if stuck or max(activities) > Activity.STALLED:
            self.wanted = None

    def steer(self, upright: bool) -> None:
        """Unequal legs are levelled first, so that no run of stalls makes the robot lopsided."""
        if self.wanted is None or not upright:
            self.goal = None
            return
        if self.goal is None:
            links = self.lengths.reshape(-1, 2)
            femur, tibia = np.clip(self.wanted, links.min(axis=0), links.max(axis=0)).tolist()
            self.goal = femur, tibia
        if abs(self.lengths.reshape(-1, 2) - self.goal).max() <= ARRIVED:
            if self.goal != self.wanted:
                self.goal = self.wanted
            elif not self._moving:
                self.wanted = self.goal = None


def _first(words: dict[Activity, str], activities: list[float]) -> str:
    for activity, sentence in words.items():
        if activity in activities:
            return sentence.format(ACTUATORS[activities.index(activity)])
    return ""
