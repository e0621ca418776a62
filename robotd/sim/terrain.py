"""The ground that the twin walks on."""

import math
from typing import Any

import mujoco
import numpy as np

from robotd.robot.scene import Terrain

AHEAD = 1.2  # m from the start to a step, stairs or a slope
REACH = 20.0  # m, half the side of everything that is not the endless floor
BUMP_SPACING = 0.1  # m
CLEARING = 0.6  # m around the start that stay level
TREAD, TREADS = 0.3, 10  # m, count
CONTACT = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "rgba")


def lay(terrain: Terrain, spec: Any, rng: np.random.Generator) -> None:
    """Add it to a model. It grips as that model's own floor does."""
    planes = [g for g in spec.worldbody.geoms if g.type == mujoco.mjtGeom.mjGEOM_PLANE]
    floor = planes[0] if planes else add_floor(spec)

    def add(**shape: Any) -> None:
        spec.worldbody.add_geom(**{key: getattr(floor, key) for key in CONTACT}, **shape)

    box = mujoco.mjtGeom.mjGEOM_BOX
    if terrain.kind == "slippery":
        floor.friction[0], floor.priority = terrain.size, 100  # so its friction beats the feet's
    elif terrain.kind in ("step", "stairs"):
        for i in range(TREADS if terrain.kind == "stairs" else 1):
            centre = [AHEAD + i * TREAD + REACH, 0, (i + 0.5) * terrain.size]
            add(type=box, pos=centre, size=[REACH, REACH, terrain.size / 2])
    elif terrain.kind == "slope":
        sin, cos = math.sin(math.radians(terrain.size)), math.cos(math.radians(terrain.size))
        centre = [AHEAD + REACH * cos + sin, 0, REACH * sin - cos]
        half = math.radians(terrain.size) / 2
        tilt = [math.cos(half), 0, -math.sin(half), 0]
        add(type=box, pos=centre, quat=tilt, size=[REACH, REACH, 1])
    elif terrain.kind == "rough":
        axis = np.linspace(-REACH, REACH, round(2 * REACH / BUMP_SPACING) + 1)
        heights = rng.random((len(axis), len(axis))) * (np.hypot(axis[:, None], axis) > CLEARING)
        field = spec.add_hfield(name="robotd_rough", nrow=len(axis), ncol=len(axis))
        field.size, field.userdata = [REACH, REACH, terrain.size, 0.1], heights.ravel()
        # Sunk a little, so that where it is level the feet touch the floor alone.
        add(type=mujoco.mjtGeom.mjGEOM_HFIELD, hfieldname=field.name, pos=[0, 0, -0.002])


def add_floor(spec: Any) -> Any:
    return spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=[0, 0, 1],
        friction=[0.8, 0.005, 0.0001],
        rgba=[0.55, 0.58, 0.52, 1],
    )
