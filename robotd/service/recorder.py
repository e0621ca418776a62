"""The flight recorder: a file for each run, within a disk budget, on a thread of its own."""

import logging
import queue
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from robotd.robot.files import write_text
from robotd.robot.locations import recordings_folder
from robotd.robot.profile import Profile
from robotd.service.recording import Entry, RecordingWriter

log = logging.getLogger(__name__)

BUDGET = 1_000_000_000  # bytes, by default
BACKLOG = 500  # batches that may wait for a slow disk
PARTS = 4  # a run that outgrows this share of the budget goes on in a new file
BUDGET_FILE = "budget"
PREFIX = "run-"


@dataclass(frozen=True)
class Storage:
    """Either one named file, or a folder whose oldest recordings make room for new ones."""

    path: Path
    budget: int | None = None  # bytes; None for a named file

    @classmethod
    def flight_recorder(cls, of_twin: bool, budget: int | None = None) -> "Storage":
        """The budget stays with the folder, so no other command prunes it to a smaller one."""
        folder = recordings_folder() / "twin" if of_twin else recordings_folder()
        if budget:
            write_text(folder / BUDGET_FILE, f"{budget}\n")
        with suppress(OSError, ValueError):
            return cls(folder, max(int((folder / BUDGET_FILE).read_text()), 1))
        return cls(folder, BUDGET)


@dataclass(frozen=True)
class Batch:
    entries: list[Entry]
    times: list[float]  # s on the robot's clock
    ends_run: bool


class Recorder:
    def __init__(
        self, storage: Storage, profile: Profile, files: Mapping[str, bytes], wait: bool = False
    ) -> None:
        """With `wait` a slow disk holds the caller up; without, it ends the recording."""
        self._storage, self._profile, self._files, self._wait = storage, profile, files, wait
        self.path: Path | None = None  # of the latest file
        self.problem = ""
        self._queue: queue.Queue[Batch | None] = queue.Queue(4 if wait else BACKLOG)
        self._writer: RecordingWriter | None = None
        self._epoch = 0.0
        self._overflowed = self._failed = False
        self._thread = threading.Thread(target=self._work, name="recorder", daemon=True)
        self._thread.start()

    def add(self, batch: Batch) -> None:
        """Each batch is committed to the file."""
        try:
            self._queue.put(batch, block=self._wait)
        except queue.Full:
            self._overflowed = True

    def settle(self) -> None:
        """Wait until all that was handed over is in the file."""
        self._queue.join()

    def close(self) -> None:
        self.add(Batch([], [], ends_run=True))
        self._queue.put(None)
        self._thread.join()

    def _work(self) -> None:
        while batch := self._queue.get():
            try:
                if not self._failed:
                    self._write(batch)
            except OSError as error:
                self.problem = (
                    f"Cannot record to {self.path}: {error.strerror}. "
                    "Check the folder's rights and free space."
                )
                log.warning(self.problem)
                if self._writer:
                    self._writer.abandon()
                self._writer, self._failed = None, True
            # A run cannot be replayed from its middle, so a failed recording waits for the next.
            self._failed &= not batch.ends_run
            self._queue.task_done()
        self._queue.task_done()

    def _write(self, batch: Batch) -> None:
        if self._overflowed:
            self._overflowed = False
            raise OSError(0, "the disk is too slow")
        taken = self.path and not self._storage.budget  # a named file keeps its first run
        if batch.entries and not self._writer and not taken:
            self._epoch = time.time() - batch.times[0]
            self._writer = self._open()
        if not self._writer:
            return
        for entry, when in zip(batch.entries, batch.times, strict=True):
            self._writer.add(entry, round((self._epoch + when) * 1e9))
        self._writer.commit()
        budget = self._storage.budget
        if batch.ends_run:
            self._writer.close()
            self._writer = None
        elif budget and self.path and self._writer.size > budget / PARTS:
            self._writer.close()
            self._writer = self._open(follows=self.path.name)

    def _open(self, follows: str = "") -> RecordingWriter:
        self.path, self.problem = self._storage.path, ""
        if self._storage.budget:
            self.path.mkdir(parents=True, exist_ok=True)
            _make_room(self.path, self._storage.budget * (PARTS - 1) // PARTS)
            self.path /= f"{PREFIX}{datetime.now():%Y%m%d-%H%M%S-%f}.mcap"
        return RecordingWriter(self.path, self._profile, self._files, follows)


def _make_room(folder: Path, keep: int) -> None:
    """Only files that the recorder named are removed, so renaming one keeps it."""
    for path in sorted(
        folder.glob(f"{PREFIX}{'[0-9]' * 8}-{'[0-9]' * 6}-{'[0-9]' * 6}.mcap"), reverse=True
    ):
        with suppress(FileNotFoundError):
            keep -= path.stat().st_size
            if keep < 0:
                path.unlink()
