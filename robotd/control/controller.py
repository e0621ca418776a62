"""What a gait or a policy offers."""

import math
from typing import Protocol

import numpy as np

from robotd.control.sight import Sight
from robotd.robot.kinematics import Kinematics
from robotd.robot.profile import Profile
from robotd.robot.values import NOTHING, Array, BodyState, Gains

# What a policy may say of its surroundings, with each one's width: the chance that each foot is on
# the ground, the friction there, and the external force on the trunk (N, body frame).
PROBE = {"foot_contact": 4, "friction": 1, "external_force": 3}
NO_PROBE = np.full(sum(PROBE.values()), np.nan)


class Controller(Protocol):
    period: float  # s between ticks
    gains: Gains
    stance: Array  # the pose that it starts from
    stands_by_itself: bool  # it can be trusted to keep still on a zero command
    probe: Array  # of the last step
    settled: bool  # it can be faded out now; if not, it is getting there on a zero command
    cycles: float  # that its gait has gone through since `reset`; NaN if it does not count them
    needs_preflight: bool  # `objection` must be asked before it takes over
    sight: Sight | None  # of a depth policy

    @property
    def observation(self) -> Array:
        """Of the last step, without history, for the record."""

    @property
    def action(self) -> Array: ...

    def fit(self, lengths: Array) -> None:
        """Take in the legs' extensions, at each tick. They are the same array until they change."""

    def objection(self, state: BodyState) -> str:
        """Why it should not take over the robot that stands so, or nothing."""

    def reset(self, state: BodyState) -> None: ...

    def step(self, state: BodyState, command: Array) -> Array:
        """Joint targets for a command of forward, sideways and yaw speed."""


class Stance:
    """Stands still in the robot's own pose."""

    period = 0.02
    stands_by_itself = True
    probe: Array = NO_PROBE
    settled, cycles = True, math.nan
    needs_preflight = False
    sight: Sight | None = None

    def __init__(self, profile: Profile) -> None:
        self.gains = Gains.of(profile)
        self.stance = np.array(profile.stand)
        self.observation = self.action = np.empty(0)

    def fit(self, lengths: Array) -> None:
        """Its angles are fixed."""

    def objection(self, state: BodyState) -> str:
        return ""

    def reset(self, state: BodyState) -> None:
        """It has no memory."""

    def step(self, state: BodyState, command: Array) -> Array:
        return self.stance


class Footing(Stance):
    """Stands on legs that change length: the feet stay put, and the body rises with the legs."""

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._legs = Kinematics(profile.legs, profile.joints)
        self._standing = self._legs.feet(self.stance)  # with no extension
        self._lengths, self._extension = NOTHING, 0.0

    def fit(self, lengths: Array) -> None:
        if lengths is not self._lengths:
            self._legs.extend(lengths)
            # The shortest leg sets the height, so that unequal legs keep the body level.
            self._lengths, self._extension = lengths, lengths.reshape(-1, 2).sum(axis=1).min()
            self.stance = self._pose(self._standing)

    def _pose(self, feet: Array) -> Array:
        return self._legs.angles(feet - [0, 0, self._extension])
