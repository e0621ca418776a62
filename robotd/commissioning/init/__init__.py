"""A user's first robot file, from a shipped robot, a URDF or an MJCF."""

from robotd.commissioning.init.new_file import write_robot_file
from robotd.commissioning.init.wiring import DRIVERS, IMUS, Choices

__all__ = ["DRIVERS", "IMUS", "Choices", "write_robot_file"]
