"""A slow, smooth move from one pose to another. Free of numpy, for `robotd make-safe`."""

from collections.abc import Sequence

SPEED = 0.8  # rad/s, the mean of the joint that has furthest to go
SHORTEST = 0.3  # s
SETTLE = 0.2  # s at the end, for the joints to catch up
MAX_LEAD = 0.35  # rad that a ramp may pull a joint, so one that was stuck or deaf cannot leap
MISPLACED = (
    0.3  # rad past a joint's range that only a wrong calibration explains; no ramp starts there
)


class Ramp:
    def __init__(self, start: Sequence[float], end: Sequence[float]) -> None:
        self._moves = [(a, b - a) for a, b in zip(start, end, strict=True)]
        self._duration = max(SHORTEST, *(abs(move) / SPEED for _, move in self._moves))
        self._elapsed = 0.0

    @property
    def done(self) -> bool:
        return self._elapsed >= self._duration + SETTLE

    def advance(self, period: float, position: Sequence[float]) -> list[float]:
        """The next targets. `position` is where the joints were last seen, NaN if unknown."""
        self._elapsed += period
        time = min(self._elapsed / self._duration, 1.0)
        share = time * time * (3 - 2 * time)
        return [
            min(max(start + share * move, seen - MAX_LEAD), seen + MAX_LEAD)
            for (start, move), seen in zip(self._moves, position, strict=True)
        ]
