"""What to call a policy's numbers when speaking to people."""

from typing import Any

import numpy as np

from robotd.control.policy.observer import Observer, Part
from robotd.robot.values import Array

XYZ = ("x", "y", "z")
LEGS = ("leg 1", "leg 2", "leg 3", "leg 4")
# A term's unit before its scale, and the names of its numbers where they are no joints.
GLOSSARY: dict[str, tuple[str, tuple[str, ...]]] = {
    "command": ("m/s", ("vx", "vy", "wz")),
    "command_direction": ("unit vector", ("x", "y", "wz")),
    "gravity": ("unit vector", XYZ),
    "orientation": ("quaternion", ("w", *XYZ)),
    "angular_velocity": ("rad/s", XYZ),
    "linear_velocity": ("m/s", XYZ),
    "acceleration": ("m/s²", XYZ),
    "joint_position": ("rad", ()),
    "joint_velocity": ("rad/s", ()),
    "joint_target": ("rad", ()),
    "joint_error": ("rad", ()),
    "leg_phase": ("", tuple(f"{leg} {wave}" for leg in LEGS for wave in ("sin", "cos"))),
    "leg_frequency": ("Hz", LEGS),
    "base_frequency": ("Hz", ()),
    "foot_target": ("m", tuple(f"{leg} {axis}" for leg in LEGS for axis in XYZ)),
}


def unit_of(part: Part, column: str) -> str:
    return "rad/s" if column == "wz" else GLOSSARY.get(part.term.term, ("", ()))[0]


def column_names(part: Part) -> list[str]:
    names = GLOSSARY.get(part.term.term, ("", ()))[1]
    return [names[int(pick)] for pick in part.picks] if names else part.picks


def describe(observer: Observer, name: str, slot: int) -> str:
    """Such as `obs[53] (gravity z, 1 tick old)`."""
    if name not in observer.feeds:
        return f"{name}[{slot}] (the depth image)"
    age, column = np.argwhere(observer.slots(name) == slot)[0]
    parts = observer.feeds[name].parts
    label = [f"{part.term.term} {own}" for part in parts for own in column_names(part)][column]
    return f"{name}[{slot}] ({label}{f', {ticks(age)} old' if age else ''})"


def ticks(count: int) -> str:
    return "1 tick" if count == 1 else f"{count} ticks"


def tidy(values: Array, slack: float = 2e-6) -> Array:
    """Each with as few digits as lie within this share of it: 0.25 for 0.2500001."""

    def short(value: float) -> float:
        rounded = (round(value, digits) for digits in range(9))
        return next(x for x in rounded if abs(x - value) <= slack * (abs(value) + 0.2)) + 0.0

    return np.reshape([short(x) for x in np.nan_to_num(values).ravel().tolist()], np.shape(values))


def as_yaml(value: Any) -> str:
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(as_yaml, value))}]"
    return f"{value:.8g}" if isinstance(value, float) else str(value)
