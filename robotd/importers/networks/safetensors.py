"""A .safetensors file: the length of a JSON header, the header, and raw numbers."""

import json
from pathlib import Path

import numpy as np

from robotd.robot.errors import InputError
from robotd.robot.files import read_bytes
from robotd.robot.values import Array

MAX_BYTES, MAX_TENSORS = 8 * 1024 * 1024, 256
DTYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I64": "<i8", "I32": "<i4", "BOOL": "?"}


def read_safetensors(path: Path) -> dict[str, Array]:
    data = read_bytes(path, MAX_BYTES)
    start = 8 + int.from_bytes(data[:8], "little")
    try:
        header, numbers, tensors = json.loads(data[8:start]), memoryview(data)[start:], {}
        header.pop("__metadata__", None)
        if len(header) > MAX_TENSORS:
            raise ValueError
        for name, entry in header.items():
            begin, end = entry["data_offsets"]
            values = np.frombuffer(numbers[begin:end], DTYPES[entry["dtype"]])
            tensors[name] = values.reshape(entry["shape"])
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        raise InputError(
            f"{path} is cut short, or is no safetensors file. Copy it again."
        ) from error
    return tensors
