"""The quantities that a policy can observe, before offset and scale. Any leading dimensions."""

from collections.abc import Callable
from dataclasses import dataclass
from operator import attrgetter

import numpy as np

from robotd.control.policy.actions import Decoder
from robotd.control.policy.manifest import Clock, Term
from robotd.control.policy.resolver import Resolver, Slots
from robotd.robot.profile import Profile
from robotd.robot.values import Array, BodyState

IMU_TERMS = ("gravity", "orientation", "angular_velocity", "linear_velocity", "acceleration")


@dataclass(slots=True)
class Moment:
    state: BodyState
    command: Array
    ticks: Array  # [..., 1] since reset
    sight: Array  # a depth policy's


@dataclass(frozen=True)
class Source:
    read: Callable[[Moment], Array]
    slots: Slots


def source_of(term: Term, place: Resolver, profile: Profile, decoder: Decoder) -> Source:
    """Joint terms come in the robot's order; the observer picks them out by name."""
    name = term.term
    if name in IMU_TERMS and not profile.has_imu:
        raise place.error(f"{name} needs an IMU, and {profile.name} has none.")
    if name == "linear_velocity" and not profile.legs:
        raise place.error(
            f"linear_velocity is estimated from four legs of a roll and two pitch joints, "
            f"which {profile.name} does not have."
        )
    if name in IMU_TERMS:
        return Source(attrgetter(f"state.{name}"), 4 if name == "orientation" else 3)
    if name in ("joint_position", "joint_velocity", "joint_target"):
        return Source(attrgetter(f"state.{name}"), profile.joints)
    if name == "joint_error":
        return Source(lambda now: now.state.joint_target - now.state.joint_position, profile.joints)
    if name == "command":
        return Source(attrgetter("command"), 3)
    if name == "command_direction":
        return Source(_command_direction, 3)
    if name == "depth_latent":
        if not (depth := place.manifest.depth) or not depth.encoder:
            raise place.error("depth_latent needs an 'encoder' in 'depth'.")
        return Source(attrgetter("sight"), depth.encoder.size)
    if term.clock:
        return _gait_clock(term.clock, place.manifest.rate)
    if term.value:
        value = np.array(term.value)
        return Source(lambda now: 0 * now.ticks + value, len(value))
    if name not in decoder.terms:
        raise place.error(f"{name} needs an action of type trajectory_generator.")
    read, slots = decoder.terms[name]
    return Source(lambda _: read(), slots)


def _command_direction(now: Moment) -> Array:
    """The unit direction of travel, then the turn."""
    direction = now.command.copy()
    direction[..., :2] /= np.maximum(np.hypot(direction[..., :1], direction[..., 1:2]), 1e-9)
    return direction


def _gait_clock(clock: Clock, rate: float) -> Source:
    quarters = [0.25 if wave == "cos" else 0.0 for wave in clock.waves]
    grid = np.add.outer(clock.phases, quarters)
    cycles = (grid if clock.group_by == "phase" else grid.T).ravel()

    def read(now: Moment) -> Array:
        elapsed = (now.ticks + clock.first_tick) / (rate * clock.period)
        waves: Array = np.sin(2 * np.pi * (elapsed + cycles))
        if clock.silent_below:
            waves *= np.linalg.norm(now.command, axis=-1, keepdims=True) >= clock.silent_below
        return waves

    return Source(read, len(cycles))
