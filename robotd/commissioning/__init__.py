"""From a box of servos to a standing robot: scan, calibrate, doctor."""
