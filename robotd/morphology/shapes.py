"""The leg lengths to choose from, and what it takes to change between them."""

from typing import NamedTuple

import numpy as np

from robotd.robot.values import Array

FEMURS = (0.0, 0.0125, 0.025, 0.0375, 0.05)  # m of extension: the paper's grid
TIBIAS = (0.0, 0.02, 0.04, 0.06, 0.08)
EXTENSION_SPEED = 0.001  # m/s
ACTUATOR_POWER = 2.0  # W while one runs. An assumption: the leg board measures no current.
LEGS = 4


class Shape(NamedTuple):
    """The extension of every femur and of every tibia, in metres."""

    femur: float
    tibia: float

    def __str__(self) -> str:
        return f"femur {1000 * self.femur:g} mm, tibia {1000 * self.tibia:g} mm"


GRID = (len(FEMURS), len(TIBIAS))
SHAPES = tuple(Shape(femur, tibia) for femur in FEMURS for tibia in TIBIAS)
STEP = np.array([FEMURS[1], TIBIAS[1]])


def change_time(start: Shape, end: Shape) -> float:
    return float(np.abs(np.subtract(end, start)).max() / EXTENSION_SPEED)


def change_energy(start: Shape, end: Shape) -> float:
    """Joules that the leg-length actuators take."""
    return float(LEGS * ACTUATOR_POWER * np.abs(np.subtract(end, start)).sum() / EXTENSION_SPEED)


def change_path(start: Shape, end: Shape) -> Array:
    """The seconds of a change, shared out among those of SHAPES that it passes near."""
    seconds, samples = change_time(start, end), 16
    reach = EXTENSION_SPEED * seconds * (np.arange(samples)[:, None] + 0.5) / samples
    steps = (start + np.clip(np.subtract(end, start), -reach, reach)) / STEP
    femur, tibia = (
        np.maximum(0, 1 - abs(steps[:, [axis]] - np.arange(size))) for axis, size in enumerate(GRID)
    )
    return np.asarray(femur.T @ tibia * seconds / samples).ravel()
