"""The body's motion from its legs alone, for a robot without an IMU."""

import math

import numpy as np

from robotd.control.estimator import Estimator
from robotd.robot.profile import Profile
from robotd.robot.values import Array, BodyState, Readings, Rows

SLIP_SPEED = 0.03  # m/s of disagreement with the other feet at which a foot's vote is halved
ROUNDS = 2


class LegOdometry(Estimator):
    """Fits one slide and turn over level ground to the feet that are low and agree.

    The orientation is the sum of those turns. It never tilts, so it shows no fall.
    """

    def __init__(self, profile: Profile) -> None:
        super().__init__(profile)
        self._heading = self._turn = 0.0

    def reset(self, position: Array, rows: Rows = ...) -> None:
        super().reset(position, rows)
        self._turn = 0.0

    def predict(self, readings: Readings, target: Array, period: float) -> BodyState:
        velocity = self._velocity.copy()
        state = super().predict(readings, target, period)
        self._heading += self._turn * period
        half = self._heading / 2
        state.orientation = np.array([math.cos(half), 0, 0, math.sin(half)])
        state.angular_velocity, state.linear_velocity = np.array([0, 0, self._turn]), velocity
        return state

    def _count_votes(self, feet: Array, odometry: Array, low: Array) -> None:
        """In complex numbers: the body passes a planted foot at z with velocity v + i w z."""
        places, speeds = feet[:, 0] + 1j * feet[:, 1], odometry[:, 0] + 1j * odometry[:, 1]
        velocity, turn = complex(*self._velocity[:2]), self._turn
        for _ in range(ROUNDS):
            votes = low[:, 0] / (
                1 + (abs(speeds - velocity - 1j * turn * places) / SLIP_SPEED) ** 2
            )
            votes /= votes.sum()
            centre, mean = votes @ places, votes @ speeds
            arms = places - centre
            turn = float((votes @ (arms.conj() * speeds)).imag / (votes @ abs(arms) ** 2 + 1e-6))
            velocity = mean - 1j * turn * centre
        self._velocity[:], self._turn = (velocity.real, velocity.imag, votes @ odometry[:, 2]), turn
