"""The tick, on a clock."""
