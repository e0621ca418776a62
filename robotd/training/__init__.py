"""Trains and evaluates policies in the twin. Never imported on the robot."""
