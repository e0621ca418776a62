"""The ground that the twin walks on."""

import math
from itertools import product
from typing import Any

import mujoco
import numpy as np

from robotd.robot.scene import SURFACES, Terrain
from robotd.robot.values import Array
from robotd.sim.surface import Surface

AHEAD = 1.2  # m from the start to a step, stairs or a slope
REACH = 20.0  # m, half the side of everything that is not the endless floor
BUMP_SPACING = 0.1  # m
CLEARING = 0.6  # m around the start that stay level
TREAD, TREADS = 0.3, 10  # m, count
PARK = 4.0  # m, half the side of the mixed terrain
HILLS, HILL_WAVE = 4.0, 1.3  # their height in the mixed terrain's bumps; rad/m
SLIPPERY = 0.3  # its friction there
CONTACT = ("contype", "conaffinity", "condim", "priority", "friction", "solref", "solimp", "rgba")


def lay(terrain: Terrain, spec: Any, rng: np.random.Generator) -> Surface | None:
    """Add it to a model. Unless it is a surface, it grips as that model's own floor does."""
    planes = [g for g in spec.worldbody.geoms if g.type == mujoco.mjtGeom.mjGEOM_PLANE]
    floor = planes[0] if planes else add_floor(spec)
    if terrain.kind in SURFACES:
        return Surface(terrain.kind, spec, floor, rng)

    def add(**shape: Any) -> Any:
        return spec.worldbody.add_geom(**{key: getattr(floor, key) for key in CONTACT}, **shape)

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
        x, _ = _grid(REACH)
        add(**_height_field(spec, REACH, terrain.size * rng.random(x.shape)))
    elif terrain.kind == "mixed":
        # A quarter each, anticlockwise from ahead and left: bumps, hills, blocks, slippery ground.
        x, y = _grid(PARK + 2)
        hills = HILLS * terrain.size * (np.sin(x * HILL_WAVE) * np.sin(y * HILL_WAVE)) ** 2
        heights = (y > 0) * np.where(x > 0, terrain.size * rng.random(x.shape), hills)
        add(**_height_field(spec, PARK + 2, heights))
        for across, along in product(np.linspace(-PARK, -1.3, 3), repeat=2):
            extent = [*rng.uniform(0.25, 0.55, 2), terrain.size * rng.uniform(0.5, 1)]
            add(type=box, pos=[across, along, 0], size=extent)
        extent = [PARK / 2, PARK / 2, 0.1]
        sheet = add(type=box, pos=[CLEARING + PARK / 2, -CLEARING - PARK / 2, -0.097], size=extent)
        sheet.friction[0], sheet.priority = SLIPPERY, 100
    return None


def _grid(reach: float) -> tuple[Array, ...]:
    axis = np.linspace(-reach, reach, round(2 * reach / BUMP_SPACING) + 1)
    return tuple(np.meshgrid(axis, axis))


def _height_field(spec: Any, reach: float, heights: Array) -> dict[str, Any]:
    """The shape of a geom for heights on the grid, level around the start."""
    heights = heights * (np.hypot(*_grid(reach)) > CLEARING)
    field = spec.add_hfield(name="robotd_rough", nrow=len(heights), ncol=len(heights))
    field.size, field.userdata = [reach, reach, heights.max(), 0.1], heights.ravel()
    # Sunk a little, so that where it is level the feet touch the floor alone.
    return {"type": mujoco.mjtGeom.mjGEOM_HFIELD, "hfieldname": field.name, "pos": [0, 0, -0.002]}


def add_floor(spec: Any) -> Any:
    return spec.worldbody.add_geom(
        type=mujoco.mjtGeom.mjGEOM_PLANE,
        size=[0, 0, 1],
        friction=[0.8, 0.005, 0.0001],
        rgba=[0.55, 0.58, 0.52, 1],
    )
