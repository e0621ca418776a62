"""What a depth policy was last shown, and when. Only orders bring images, so it replays."""

import numpy as np

from robotd.robot.values import Array


class Sight:
    def __init__(self, size: int, max_age: float) -> None:
        self._size, self.max_age = size, max_age
        self.forget()

    def forget(self) -> None:
        self.values: Array = np.zeros(self._size, np.float32)
        self.shown = False
        self._since: float | None = None

    def show(self, values: Array, taken: float) -> None:
        """`taken` is on the clock of the readings."""
        self.values, self._since, self.shown = values, taken, True

    def is_stale(self, now: float) -> bool:
        """Before the first image, the age counts from the first time that this is asked."""
        self._since = now if self._since is None else self._since
        return now - self._since > self.max_age
