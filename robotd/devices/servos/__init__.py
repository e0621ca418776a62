"""Serial servos: Dynamixel Protocol 2.0 and 1.0, and Feetech."""
