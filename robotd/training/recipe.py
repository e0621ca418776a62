"""What to train for how long. Free of PyTorch, so options are checked at once."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from robotd.robot.errors import InputError

# Millions of ticks in each stage.
STAGES = {"teacher": 12.3, "student": 1.5, "practice": 8.0}
LIBRARIES = ("mujoco", "torch", "rsl_rl", "matplotlib")


@dataclass(frozen=True)
class Recipe:
    ticks: dict[str, float] = field(default_factory=STAGES.copy)
    seed: int = 0
    robots: int = 256  # that walk at once
    start_from: Path | None = None  # the folder of an earlier training


def require_trainer() -> None:
    if missing := [name for name in LIBRARIES if not find_spec(name)]:
        raise InputError(
            f"Training needs {', '.join(missing)}. Install robotd with its `train` extra, "
            "as docs/training.md describes."
        )
