"""Depth cameras. The supervisor opens them, and the loop never does."""

from typing import TYPE_CHECKING, NamedTuple, Protocol

if TYPE_CHECKING:
    from robotd.robot.values import Array

PATIENCE = 1.0  # s that a frame may be overdue


class DepthFrame(NamedTuple):
    depth: "Array"  # float32 (rows, columns): metres along the optical axis, and 0 for a hole
    intrinsics: tuple[float, float, float, float]  # fx, fy, cx, cy in pixels
    time: float  # on the clock of the ticks' `time`


class Camera(Protocol):
    period: float  # s between frames

    def frame(self) -> DepthFrame:
        """A new frame, which may take a period or, if the camera is frozen, PATIENCE more.

        DeviceError says why there is none, and the next call tries afresh.
        """

    def close(self) -> None: ...
