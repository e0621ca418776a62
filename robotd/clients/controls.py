"""What `robotd drive` needs of a keyboard or a gamepad."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Protocol

Speeds = tuple[float, float, float]  # forward, leftward, and leftward turn


class Action(Enum):
    """The gravest first: of several that come together, it alone is done."""

    ESTOP = auto()
    QUIT = auto()
    LIE_DOWN = auto()
    STOP = auto()
    RESET = auto()
    STAND = auto()


@dataclass(frozen=True)
class Wish:
    action: Action | None = None
    push: Speeds | None = None  # shares of the top speeds, from -1 to 1; None to stand still

    @classmethod
    def of(cls, actions: list[Action], push: Speeds | None) -> "Wish":
        return cls(min(actions, key=lambda action: action.value, default=None), push)


class Controls(Protocol):
    guide: str  # what each key or button does
    stand_key: str
    reset_key: str
    trouble: str  # why it has asked to quit, unless that was the user's wish

    def __enter__(self) -> object:
        """Input counts from here on."""

    def __exit__(self, *_: object) -> None: ...

    def poll(self, timeout: float) -> Wish:
        """Waits at most this many seconds for input."""
