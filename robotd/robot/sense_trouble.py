"""Why the feet or the receiver give no samples. None of these stops a walk."""

from enum import IntEnum


class Trouble(IntEnum):
    """The numbers are stored in recordings."""

    NONE = 0
    ABSENT = 1
    SILENT = 2
    FAULTY = 3
    UNTARED = 4
    NO_FIX = 5
    NO_CORRECTIONS = 6
    FLOATING = 7

    @property
    def label(self) -> str:
        return self.name.lower()

    @property
    def advice(self) -> str:
        return _ADVICE[self]


_ADVICE = {
    Trouble.NONE: "",
    Trouble.ABSENT: "The device cannot be opened. Run `robotd doctor` for the reason.",
    Trouble.SILENT: "The device sends nothing. Check its power, and `port` in the robot file.",
    Trouble.FAULTY: "A sensor reports an error. Check its cable.",
    Trouble.UNTARED: "The sensors are not tared. Run `robotd calibrate --feet`.",
    Trouble.NO_FIX: "The receiver has no fix. Give its antenna open sky.",
    Trouble.NO_CORRECTIONS: "No corrections come from a base at rest. Check it and its radio.",
    Trouble.FLOATING: "The RTK solution is not fixed yet. Wait under open sky.",
}
