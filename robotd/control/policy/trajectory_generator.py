"""The action space of Lee et al. 2020: each leg steps on its own clock, and the network sets the
clocks' speeds and nudges the feet. Any leading dimensions."""

from collections.abc import Callable

import numpy as np

from robotd.control.policy.manifest import Generator
from robotd.control.policy.resolver import Resolver
from robotd.robot.errors import suggest
from robotd.robot.kinematics import Kinematics
from robotd.robot.profile import Profile
from robotd.robot.rotations import cross_matrix
from robotd.robot.values import Array, Batch, BodyState, Rows

TURN = 2 * np.pi
_SIN_COS = np.tile([0, np.pi / 2], 4)


class TrajectoryGenerator:
    WIDTH = 16  # four frequency offsets, then x, y, z for each foot

    def __init__(self, spec: Generator, place: Resolver, profile: Profile, batch: Batch) -> None:
        joints, legs = place.manifest.joints, spec.legs or profile.legs
        for joint in (joint for leg in legs for joint in leg.joints if joint not in joints):
            raise place.at("legs").error(f"'{joint}' is not in 'joints'. {suggest(joint, joints)}")
        if len({joint for leg in legs for joint in leg.joints}) != 12 or len(joints) != 12:
            raise place.error("needs four legs of three joints each. Describe them in 'legs'.")
        ordered = sorted(legs, key=lambda leg: joints.index(leg.joints[0]))
        self._kinematics = Kinematics(ordered, joints, spec.reach_margins)
        self._spec, self._period = spec, 1 / place.manifest.rate
        self._nominal = np.array(spec.feet)
        self._anchors = self._nominal * [1, 1, 0]
        self._depth = self._nominal[:, 2].copy()
        self._residual_scale = np.array(spec.residual_scale)
        x, y, _ = self._nominal.T
        self._first_phase = spec.phases or np.where(x * y > 0, 0.0, -np.pi)

        self.phase = np.zeros((*batch, 4))  # in [-pi, pi); a leg swings above 0
        self.frequency = np.zeros((*batch, 4))
        self.base_frequency: Array = np.zeros((*batch, 1))
        self.feet = np.zeros((*batch, 4, 3))
        self._stepping = np.array([spec.frequency])
        self.paced = True  # False leaves the base frequency to the caller
        self._idle = np.zeros((*batch, 1))  # s

    def terms(self) -> dict[str, tuple[Callable[[], Array], int]]:
        return {
            "leg_phase": (lambda: np.sin(self.phase.repeat(2, -1) + _SIN_COS), 8),
            "leg_frequency": (lambda: self.frequency, 4),
            "base_frequency": (lambda: self.base_frequency, 1),
            "foot_target": (lambda: self.feet.reshape(*self.feet.shape[:-2], 12), 12),
        }

    def reset(self, rows: Rows = ...) -> None:
        self.phase[rows] = self._first_phase
        self.frequency[rows] = self._spec.frequency
        self.feet[rows] = self._nominal
        self._idle[rows] = 0

    def pace(self, state: BodyState, command: Array) -> None:
        """Stop stepping after a while of zero command; start on a command or a push."""
        if not self.paced:
            return
        if command.ndim == 1 and any(command.tolist()):  # one robot on its way: most ticks
            self._idle[0], self.base_frequency = 0, self._stepping
            return
        velocity = state.linear_velocity
        calm = np.hypot(velocity[..., :1], velocity[..., 1:2]) <= self._spec.step_above
        self._idle = (self._idle + self._period) * (calm & ~command.any(-1, keepdims=True))
        self.base_frequency = (self._idle <= self._spec.stand_after) * self._spec.frequency

    def advance(self, action: Array, gravity: Array) -> Array:
        self.frequency = self.base_frequency + self._spec.frequency_scale * action[..., :4]
        self.phase = (self.phase + TURN * self._period * self.frequency + np.pi) % TURN - np.pi
        rise = np.maximum(1 - abs(self.phase * (2 / np.pi) - 1), 0)
        offsets = action[..., 4:].reshape(self.feet.shape) * self._residual_scale
        offsets[..., 2] += self._depth + rise * rise * (3 - 2 * rise) * self._spec.lift
        self.feet = self._anchors + offsets @ _horizontal_axes(gravity)
        return self._kinematics.angles(self.feet)


def _horizontal_axes(gravity: Array) -> Array:
    """Rows: forward and left along the horizon, then up; all in the body frame."""
    up = -gravity[..., None, :]
    crossed_with_up = cross_matrix(-gravity)
    left = crossed_with_up[..., 0][..., None, :]  # up x the body's x axis
    left = left / np.maximum(np.hypot(left[..., 1:2], left[..., 2:]), 1e-9)
    return np.concatenate((left @ crossed_with_up, left, up), axis=-2)
