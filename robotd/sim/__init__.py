"""The MuJoCo twin and the wire-level emulators."""
