"""The loops that robotd is timed beside. None has safety, and none records."""
