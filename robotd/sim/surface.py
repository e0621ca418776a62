"""Endless ground of concrete, sand and the like, which can turn into another during a run.

Each foot touches a plane of its own, which follows the relief below it and gives way under load.
That costs MuJoCo one contact a foot. The rest of the robot touches the floor beneath.
"""

import math
from typing import Any, NamedTuple

import mujoco
import numpy as np

from robotd.robot.scene import surface_named
from robotd.robot.values import Array

FILL = 0.02  # m from the floor up to the mean of the relief
CHANGE_TIME = 0.5  # s, the time constant in which one surface becomes another
IMPEDANCE = 0.2  # so low that a contact is nearly a plain spring and damper
GRIP_RATIO, GRIP_RATE = 100.0, 200.0  # with these, the second in 1/s, a foot still does not creep
WAVES = 16  # in each of the two kinds of relief
STONE_WAVE, BUMP_WAVE = 0.06, 0.35  # m, their typical lengths


class Material(NamedTuple):
    friction: float
    stiffness: float  # N/m of a rubber foot on it
    damping: float  # N s/m
    sinkage: float  # m/N, which does not spring back
    stones: float  # m rms
    bumps: float  # m rms
    blades: float = 0.0  # m rms that a camera sees and a foot does not feel
    fill: float = FILL


# Friction is that of rubber on the solid ones, and the grains' own on the loose ones. The relief of
# concrete and gravel gives the roughness that DyRET measured; the other figures are estimates.
MATERIALS = {
    "concrete": Material(0.9, 20_000, 40, 0.0, 0.0003, 0.001),
    "road": Material(0.8, 20_000, 40, 0.0, 0.0015, 0.002),  # concrete with cracks and debris
    "grass": Material(0.6, 15_000, 40, 0.00005, 0.001, 0.004, blades=0.006),  # on dry earth
    "gravel": Material(0.5, 10_000, 30, 0.0003, 0.0035, 0.0032),
    "sand": Material(0.6, 7_000, 20, 0.0006, 0.0003, 0.002),
}


class Surface:
    """Made for a spec, and then bound to the model that is compiled from it."""

    def __init__(self, name: str, spec: Any, floor: Any, rng: np.random.Generator) -> None:
        self.lead_onto(name)
        # It grows out of the floor, on which the robot starts.
        self.material = np.array(self._wanted._replace(stones=0, bumps=0, fill=0))
        lengths = np.repeat([STONE_WAVE, BUMP_WAVE], WAVES) * 2 ** rng.uniform(-0.5, 0.5, 2 * WAVES)
        angles, self._phases = rng.uniform(0, math.tau, (2, 2 * WAVES))
        self._waves = math.tau / lengths * np.array([np.cos(angles), np.sin(angles)])
        spec.option.cone, spec.option.impratio = mujoco.mjtCone.mjCONE_ELLIPTIC, GRIP_RATIO
        floor.name = floor.name or "robotd_floor"
        self._floor = floor.name
        self._patches = [_add_patch(spec, sole, i) for i, sole in enumerate(_soles(spec, floor))]

    def bind(self, model: Any, data: Any) -> None:
        self._model, self._data, self.floor = model, data, model.geom(self._floor).id
        self._pairs = np.array([model.pair(name).id for name, _ in self._patches])
        self._mocaps = np.array([model.body(name).mocapid[0] for name, _ in self._patches])
        self._soles = np.array([model.geom(sole).id for _, sole in self._patches])
        self._radii = model.geom_size[self._soles, 0]
        is_capsule = model.geom_type[self._soles] == mujoco.mjtGeom.mjGEOM_CAPSULE
        self._half_lengths = model.geom_size[self._soles, 1:2] * is_capsule[:, None]
        self._sunk, self._depths = np.zeros((2, len(self._soles)))
        # MuJoCo wants stiffness and damping negative, and for each kilogram that the foot feels.
        self._per_mass = (IMPEDANCE - 1) * model.body_invweight0[model.geom_bodyid[self._soles], :1]
        model.pair_solimp[self._pairs, :2] = IMPEDANCE
        model.pair_solreffriction[self._pairs] = -1, -GRIP_RATE * IMPEDANCE
        mujoco.mj_kinematics(model, data)
        self.advance(0)

    def lead_onto(self, name: str) -> None:
        """Takes about two seconds, in which the ground moves by a few millimetres."""
        self._wanted = MATERIALS[surface_named(name)]

    def advance(self, elapsed: float) -> None:
        model, data = self._model, self._data
        self.material += (self._wanted - self.material) * (elapsed / CHANGE_TIME)
        material = Material(*self.material.tolist())
        model.pair_friction[self._pairs, :2] = material.friction
        model.pair_solref[self._pairs] = self._per_mass * [material.stiffness, material.damping]

        axes = data.geom_xmat[self._soles, 2::3]
        centres = data.geom_xpos[self._soles] - self._half_lengths * np.sign(axes[:, 2:]) * axes
        phases, sizes = centres[:, :2] @ self._waves + self._phases, _sizes(material)
        level = material.fill + np.sin(phases) @ sizes + self._radii  # of a foot that rests there
        normals = np.ones_like(centres)
        normals[:, :2] = (np.cos(phases) * -sizes) @ self._waves.T
        normals /= np.hypot.reduce(normals, axis=1, keepdims=True)

        # Of the depth that a foot will have reached by the next call, a share stays as a pit.
        before, self._depths = self._depths, level - centres[:, 2]
        coming, share = (
            2 * self._depths - before,
            1 - 1 / (1 + material.stiffness * material.sinkage),
        )
        self._sunk = np.maximum(self._sunk * (self._depths > 0), share * coming)
        centres[:, 2] = level - np.minimum(self._sunk, material.fill)
        data.mocap_pos[self._mocaps] = centres - self._radii[:, None] * normals
        data.mocap_quat[self._mocaps] = normals @ _TILT + [1, 0, 0, 0]

    def tip_shares(self, links: list[int]) -> Array:
        """How much of its load each link's very tip bears. Sunk by its radius, it bears half.

        DyRET's sensors read less on gravel than its weight must put on a foot, so the leg around a
        sunken sensor has to take the rest.
        """
        shares = np.ones(self._model.nbody)
        shares[self._model.geom_bodyid[self._soles]] = self._radii / (self._radii + self._sunk)
        return np.asarray(shares[links])

    def seen_heights(self, places: Array, rng: np.random.Generator) -> Array:
        """Of the untrodden ground at these x and y, with what grows on it."""
        material = Material(*self.material.tolist())
        phases = (places @ self._waves + self._phases).astype(np.float32)
        relief = np.sin(phases) @ _sizes(material).astype(np.float32)
        return np.asarray(material.fill + relief + rng.exponential(material.blades, len(places)))


# (1 + z, -y, x, 0) is the quaternion that turns the z axis to a unit vector, once it is normalised.
_TILT = np.array([[0, 0, 1, 0], [0, -1, 0, 0], [1, 0, 0, 0]], float)


def _sizes(material: Material) -> Array:
    """Each wave's amplitude."""
    return np.repeat(
        [rms * math.sqrt(2 / WAVES) for rms in (material.stones, material.bumps)], WAVES
    )


def _soles(spec: Any, floor: Any) -> list[Any]:
    """Beyond each limb's last joint, the geom that reaches furthest of those that can touch."""
    model = spec.compile()
    data = mujoco.MjData(model)
    mujoco.mj_kinematics(model, data)
    touches = (model.geom_contype & floor.conaffinity) | (model.geom_conaffinity & floor.contype)
    touches[[*model.pair_geom1, *model.pair_geom2]] = 1
    links, soles = model.body_weldid[model.geom_bodyid], []
    for link in sorted(set(model.jnt_bodyid) - set(model.body_weldid[model.body_parentid])):
        reach = np.linalg.norm(data.geom_xpos - data.xanchor[model.body_jntadr[link]], axis=1)
        if (own := np.flatnonzero((links == link) & (touches != 0))).size:
            soles.append(own[(reach + model.geom_rbound)[own].argmax()])
    return [geom for geom in spec.geoms if geom.id in soles]


def _add_patch(spec: Any, sole: Any, index: int) -> tuple[str, str]:
    """From now on the sole touches that alone. Returns the names of the two."""
    name = f"robotd_patch_{index}"
    sole.name, sole.contype, sole.conaffinity = sole.name or f"robotd_sole_{index}", 0, 0
    for pair in spec.pairs:
        if sole.name in (pair.geomname1, pair.geomname2):
            spec.delete(pair)
    unseen = {"contype": 0, "conaffinity": 0, "rgba": [0, 0, 0, 0], "size": [0.05, 0.05, 1]}
    patch = spec.worldbody.add_body(name=name, mocap=True)
    patch.add_geom(name=name, type=mujoco.mjtGeom.mjGEOM_PLANE, **unseen)
    spec.add_pair(name=name, geomname1=name, geomname2=sole.name, condim=3)
    return name, sole.name
