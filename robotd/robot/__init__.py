"""What a robot is: its file, calibration, kinematics and the values that pass through a tick."""
