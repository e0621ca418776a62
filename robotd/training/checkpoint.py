"""All that is needed to carry a training on. Loading one runs no code from it."""

import io
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from robotd.robot.errors import InputError
from robotd.robot.files import read_bytes, replacing

CHECKPOINT, POLICY = "checkpoint.pt", "policy.onnx"
FORMAT = 1
MAX_BYTES = 64 * 1024 * 1024


@dataclass
class Checkpoint:
    identity: dict[str, Any]  # what may not change when it is resumed
    networks: dict[str, Any] = field(default_factory=dict)
    curriculum: dict[str, Any] = field(default_factory=dict)
    iterations: dict[str, int] = field(default_factory=dict)  # by stage, as are the next
    parts: dict[str, dict[str, Any]] = field(default_factory=dict)  # optimizers and the like
    curves: list[dict[str, Any]] = field(default_factory=list)
    origin: str | None = None  # the robot whose networks it started from
    seconds: float = 0.0
    cpu_seconds: float = 0.0

    @classmethod
    def load(cls, folder: Path) -> "Checkpoint":
        path = folder / CHECKPOINT
        data = io.BytesIO(read_bytes(path, MAX_BYTES))
        try:
            contents = torch.load(data, weights_only=True)
            if contents.pop("format") != FORMAT:
                raise ValueError
            return cls(**contents)
        except Exception as error:  # PyTorch's errors share no base class
            raise InputError(
                f"{path} is damaged, or no checkpoint of this version of robotd. "
                "Train into another folder."
            ) from error

    def save(self, folder: Path) -> None:
        data = io.BytesIO()
        torch.save({"format": FORMAT, **vars(self)}, data)
        with replacing(folder / CHECKPOINT) as file:
            file.write(data.getbuffer())
