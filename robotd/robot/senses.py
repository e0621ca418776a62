"""The robot file's sections on what a robot senses of the ground. No walk depends on them."""

import math
from typing import Annotated, Literal

from pydantic import Field

from robotd.robot.schema import Positive, Section, Whole, Word

Metres = Annotated[float, Field(ge=-2, le=2)]  # the bound catches millimetres
Place = tuple[Metres, Metres, Metres]  # in the body's frame
Pixels = Annotated[Whole, Field(ge=8, le=2048)]


class FootSensors(Section):
    """A three-axis force sensor in each foot, whose z is positive under load."""

    driver: Word[Literal["optoforce"]]
    port: str
    channels: tuple[str, str, str, str]  # the leg on each
    counts_per_newton: tuple[Positive, Positive, Positive] = (125.0, 125.0, 150.0)  # OMD-20-SH-80N


class DepthCamera(Section):
    driver: Word[Literal["realsense"]]
    serial: Annotated[str, Field(pattern=r"^\w{1,32}$")] | None = None  # default: the only one
    port: str | None = None  # an emulator's socket
    resolution: tuple[Pixels, Pixels] = (640, 480)
    rate: Annotated[Whole, Field(ge=1, le=300)] = 30  # Hz
    # For the twin. A real camera tells its own optics.
    position: Place
    pitch: Annotated[float, Field(ge=-1.571, le=1.571)] = 0.0  # rad below straight ahead
    field_of_view: Annotated[float, Field(ge=0.1, le=2.8)] = math.radians(58)  # from top to bottom


class Gnss(Section):
    """An RTK rover, which gets its base's corrections by itself."""

    driver: Word[Literal["ublox"]]
    port: str
    baud: Annotated[Whole, Field(ge=9600, le=921_600)] = 38_400  # USB ignores it
    rate: Annotated[Whole, Field(ge=1, le=20)] = 4  # Hz
    position: Place = (0.0, 0.0, 0.0)  # of the antenna, for the twin
