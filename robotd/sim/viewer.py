"""MuJoCo's viewer, following the robot."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from robotd.robot.errors import InputError
from robotd.sim.world import World

FRAME = 1 / 30  # s
CLOSING_TIME = 5.0  # s
DISTANCE = 4  # sizes of the robot


@contextmanager
def viewing(world: World) -> Iterator[Callable[[], bool]]:
    """Yields a call that redraws if it is time to, and says whether the window is still open."""
    if not (os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY")):
        raise InputError("--view needs a display, and there is none. Leave it out.")
    import mujoco.viewer

    others = set(threading.enumerate())
    with mujoco.viewer.launch_passive(
        world.model, world.data, show_left_ui=False, show_right_ui=False
    ) as viewer:
        viewer.cam.type = mujoco.mjtCamera.mjCAMERA_TRACKING
        viewer.cam.trackbodyid = trunk = world.model.jnt_bodyid[0]
        viewer.cam.distance = (
            DISTANCE * 2 * world.model.geom_rbound[world.model.body_geomadr[trunk]]
        )
        viewer.cam.azimuth, viewer.cam.elevation = 120, -20
        drawn = 0.0

        def redraw() -> bool:
            nonlocal drawn
            if time.monotonic() - drawn >= FRAME:
                drawn = time.monotonic()
                viewer.sync()
            return bool(viewer.is_running())

        drawing = set(threading.enumerate()) - others
        yield redraw
    for thread in drawing:  # or GLFW is shut down under it at exit, which crashes
        thread.join(CLOSING_TIME)
