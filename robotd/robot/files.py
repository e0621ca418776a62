"""Reading users' files within a size limit, and writing them atomically."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from robotd.robot.errors import InputError


def check_size(path: Path, limit: int) -> None:
    with reading(path) as file:
        if os.fstat(file.fileno()).st_size > limit:
            raise InputError(
                f"{path} is larger than the limit of {limit // 1024:,} KiB. "
                "Check that it is the right file."
            )


def read_bytes(path: Path, limit: int) -> bytes:
    check_size(path, limit)
    with reading(path) as file:
        return file.read()


def file_within(folder: Path, name: str, source: str) -> Path:
    """A file that `source` names. It must not lead out of `folder`, not even by a link."""
    path = folder / name
    if "\0" in name or not Path(os.path.realpath(path)).is_relative_to(folder.resolve()):
        raise InputError(
            f"{source} refers to {name[:100]!r}, which leads outside its folder. "
            "Put the file itself in that folder."
        )
    if not os.path.isfile(path):  # noqa: PTH113 (Path's raises on a name that is too long)
        raise InputError(f"{source} needs {name[:100]!r}, which is not in {folder}. Copy it there.")
    return path


@contextmanager
def reading(path: Path) -> Iterator[BinaryIO]:
    try:
        if path.exists() and not path.is_file():
            raise InputError(f"{path} is not a file. Give the path of the file itself.")
        with path.open("rb") as file:
            yield file
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path.") from error


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Yield a file that takes the place of `path` once whole and on disk, or never."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot write {path}: {error.strerror}. Check the folder's rights and free space."
        ) from error


def check_writable(path: Path) -> None:
    """For a file that is written later, when it would be too late to say so."""
    if not os.access(path if path.exists() else path.parent, os.W_OK) or not path.parent.is_dir():
        raise InputError(f"Cannot write {path}. Check that its folder exists, and its rights.")


def write_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())
