"""What a gait or a policy offers."""

from typing import Protocol

import numpy as np

from robotd.robot.profile import Profile
from robotd.robot.values import Array, BodyState, Gains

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

    @property
    def observation(self) -> Array:
        """Of the last step, without history, for the record."""

    @property
    def action(self) -> Array: ...

    def reset(self, state: BodyState) -> None: ...

    def step(self, state: BodyState, command: Array) -> Array:
        """Joint targets for a command of forward, sideways and yaw speed."""


class Stance:
    """Stands still in the robot's own pose."""

    period = 0.02
    stands_by_itself = True
    probe: Array = NO_PROBE

    def __init__(self, profile: Profile) -> None:
        self.gains = Gains.of(profile)
        self.stance = np.array(profile.stand)
        self.observation = self.action = np.empty(0)

    def reset(self, state: BodyState) -> None:
        """It has no memory."""

    def step(self, state: BodyState, command: Array) -> Array:
        return self.stance
