"""Foot forces and fixes as fields of a tick's record, which are empty without the sensor."""

import math
from collections.abc import Callable, Sequence

import numpy as np

from robotd.robot.profile import Profile
from robotd.robot.sense_trouble import Trouble
from robotd.robot.values import Array

FOOT_SLOTS = 5  # samples in one tick, which keeps up with ticks of 20 Hz or more
BACKLOG = 100  # samples that may wait for a slot
FOOT_VALUES = 12  # x, y and z of each leg
NO_FIX = (math.nan,) * 4

SENSED: dict[str, Callable[[Profile], int]] = {
    "feet_trouble": lambda profile: int(profile.has_feet),
    "foot_samples": lambda profile: int(profile.has_feet),
    "foot_forces": lambda profile: profile.has_feet * FOOT_SLOTS * FOOT_VALUES,
    "fix_trouble": lambda profile: int(profile.has_gnss),
    "fix": lambda profile: profile.has_gnss * len(NO_FIX),
    "true_pose": lambda profile: profile.true_pose,
}


def foot_fields(trouble: Trouble, samples: list[Sequence[float]]) -> list[float]:
    """Takes the oldest out of `samples`, as many as fit."""
    del samples[:-BACKLOG]
    taken = samples[:FOOT_SLOTS]
    del samples[:FOOT_SLOTS]
    padding = [math.nan] * (FOOT_VALUES * (FOOT_SLOTS - len(taken)))
    return [trouble, len(taken), *(value for sample in taken for value in sample), *padding]


def fix_fields(trouble: Trouble, fixes: Sequence[Sequence[float]]) -> list[float]:
    return [trouble, *(fixes[-1] if fixes else NO_FIX)]


def foot_forces(ticks: Array) -> Array:
    """Every sample in a table of ticks, as (samples, legs, 3) in tared newtons.

    A foot whose sensor reported an error is NaN.
    """
    filled = np.arange(FOOT_SLOTS) < ticks["foot_samples"].reshape(-1, 1)
    return np.asarray(ticks["foot_forces"].reshape(-1, FOOT_SLOTS, 4, 3)[filled])


def fixes(ticks: Array) -> Array:
    """A row for each fixed RTK solution in a table of ticks: the tick's time, metres east, north
    and up from the base, and the horizontal accuracy in metres."""
    ticks = ticks[np.isfinite(ticks["fix"]).any(axis=1)]
    return np.column_stack([ticks["time"], ticks["fix"].reshape(-1, len(NO_FIX))])


def troubles(tick: Array) -> dict[str, Trouble]:
    """Of `feet` and `fix` in one row of such a table, as far as the robot has them."""
    return {
        sense: Trouble(int(code))
        for sense in ("feet", "fix")
        for code in tick[f"{sense}_trouble"]
        if math.isfinite(code)
    }
