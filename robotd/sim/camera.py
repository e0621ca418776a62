"""The twin's depth camera, which casts rays and so needs no graphics."""

import math
from collections.abc import Callable
from typing import Any

import mujoco
import numpy as np

from robotd.devices.cameras import DepthFrame
from robotd.robot.errors import DeviceError, InputError
from robotd.robot.senses import DepthCamera
from robotd.robot.values import Array
from robotd.sim.world import World

NAME = "depth"
WIDTH = 160  # pixels at most, unless another is asked for
UNSAID_RESOLUTION, UNSAID_RATE = (640, 480), 30  # of a bare MJCF's camera
# A D435 at 640 x 480.
NEAREST, FURTHEST, STEP = 0.175, 10.0, 0.001  # m
STEREO_NOISE = 0.004  # m rms at 1 m, growing with the square: 0.08 pixels over a 50 mm baseline
NOISE_FLOOR = 0.0027  # m rms, which is what DyRET's read on flat concrete
HOLES = 0.02  # of the pixels, an estimate
UNSEEN = 5  # a geom group

Pose = Callable[[], tuple[float, Array]]  # a time, and `World.pose` at that time


def mount(spec: Any, camera: DepthCamera) -> None:
    """MuJoCo's cameras look along -z, with y up."""
    sin, cos = math.sin(camera.pitch), math.cos(camera.pitch)
    spec.body("trunk").add_camera(
        name=NAME,
        pos=camera.position,
        xyaxes=[0, -1, 0, sin, 0, cos],
        fovy=math.degrees(camera.field_of_view),
        resolution=camera.resolution,
    )


def camera_of(model: Any) -> int | None:
    """The one named `depth`, or else the first that is fixed to the robot."""
    fixed = model.cam_mode == mujoco.mjtCamLight.mjCAMLIGHT_FIXED
    aboard = np.flatnonzero(fixed & (model.body_rootid[model.cam_bodyid] == model.jnt_bodyid[0]))
    return min(aboard.tolist(), key=lambda camera: model.camera(camera).name != NAME, default=None)


class TwinCamera:
    """`stage` is a world of its own, built as the twin's was, which it poses for each frame.

    A frame comes at once and shows the latest pose, so the caller keeps the pace.
    """

    def __init__(
        self, stage: World, pose: Pose, rate: float = UNSAID_RATE, width: int = WIDTH
    ) -> None:
        self._stage, self._pose, self.period = stage, pose, 1 / rate
        model = stage.model
        if (camera := camera_of(model)) is None:
            raise InputError("This robot has no camera. Add one to its robot file or its model.")
        self._lens, resolution = stage.data.camera(camera), model.cam_resolution[camera]
        full_width, full_height = resolution.tolist() if resolution.min() > 1 else UNSAID_RESOLUTION
        width = min(width, full_width)
        self._shape = height, width = round(full_height * width / full_width), width
        focal = height / 2 / math.tan(math.radians(model.cam_fovy[camera]) / 2)
        self._intrinsics = _, _, cx, cy = focal, focal, (width - 1) / 2, (height - 1) / 2
        rows, columns = np.indices(self._shape).reshape(2, -1)
        # One long along the axis, so that a ray's parameter is the depth.
        self._rays = np.column_stack([columns - cx, cy - rows, np.full(rows.size, -focal)]) / focal
        # It sees past whatever it is fixed to, in which it may well be drawn.
        links = model.body_weldid[model.geom_bodyid]
        model.geom_group[:] = UNSEEN * (links == model.body_weldid[model.cam_bodyid[camera]])

    def frame(self) -> DepthFrame:
        stage, rng, (time, pose) = self._stage, self._stage.rng, self._pose()
        if not np.isfinite(pose).all():
            raise DeviceError("The twin has no pose to look from. Start it again.")
        stage.take_pose(pose)
        origin, rays = self._lens.xpos, self._rays @ self._lens.xmat.reshape(3, 3).T
        hits, depth = _cast(stage, origin, rays)
        if stage.surface:
            ground = np.flatnonzero(hits == stage.surface.floor)
            places = origin[:2] + depth[ground, None] * rays[ground, :2]
            depth[ground] += stage.surface.seen_heights(places, rng) / rays[ground, 2]
        seen = (depth > NEAREST) & (depth < FURTHEST) & (rng.random(depth.size) > HOLES)
        depth += np.hypot(NOISE_FLOOR, STEREO_NOISE * depth**2) * rng.standard_normal(depth.size)
        depth = (depth / STEP).round() * STEP * seen
        return DepthFrame(depth.astype(np.float32).reshape(self._shape), self._intrinsics, time)

    def close(self) -> None:
        """It holds no device."""


def _cast(world: World, origin: Array, rays: Array) -> tuple[Array, Array]:
    """The geom that each ray hits and how far along it, or -1."""
    hits, depth = np.empty(len(rays), np.int32), np.empty(len(rays))
    groups = (np.arange(mujoco.mjNGROUP) != UNSEEN).astype(np.uint8)
    scene = world.model, world.data, origin, rays.ravel(), groups, True, -1
    mujoco.mj_multiRay(*scene, hits, depth, None, len(rays), mujoco.mjMAXVAL)
    return hits, depth
