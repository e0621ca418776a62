"""The dialogue that finds how one robot's servos and IMU are mounted."""

from robotd.commissioning.calibrate.session import calibrate_legs, calibrate_robot

__all__ = ["calibrate_legs", "calibrate_robot"]
