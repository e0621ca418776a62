"""Asking a person for something, while the devices are read and kept fed."""

import textwrap
from collections.abc import Callable, Iterator
from typing import TypeVar

from robotd.commissioning.calibrate.terminal import BACKSPACE, ENTER, Terminal
from robotd.devices.clock import Clock
from robotd.robot.errors import InputError, RobotdError

T = TypeVar("T")
Watch = Callable[[], str]  # serves the devices once, and returns the live reading

PERIOD = 0.05  # s between two turns; the PWM bridge cuts power without them
WIDTH = 78
MAX_ANSWER = 200  # keys
MAX_TRIES = 10


class MistakeError(Exception):
    """What the person did cannot be right. They are told, and asked again."""


class Dialogue:
    def __init__(self, terminal: Terminal, clock: Clock) -> None:
        self.terminal, self.clock = terminal, clock

    def say(self, text: str, sketch: str = "") -> None:
        if sketch:
            self.terminal.say(f"\n{sketch}\n")
        self.terminal.say(textwrap.fill(text, WIDTH, break_on_hyphens=False))

    def heading(self, text: str) -> None:
        self.terminal.say("\n" + f"== {text} ".ljust(WIDTH, "="))

    def ask(self, question: str, watch: Watch = str, sketch: str = "") -> str:
        """The line that is typed, which for most questions is empty."""
        self.say(question, sketch)
        self.terminal.forget()
        typed, count = "", 0
        while True:
            reading = watch()
            while (key := self.terminal.key()) is not None:
                if key == ENTER:
                    self.terminal.say(f"> {typed}")
                    return typed.strip()
                if (count := count + 1) > MAX_ANSWER:
                    raise InputError(f"An answer is over {MAX_ANSWER} keys long. Check the input.")
                typed = typed[:-1] if key == BACKSPACE else typed + key * key.isprintable()
            self.terminal.show(f"{reading}  > {typed}".lstrip())
            self.pause()

    def confirm(self, question: str, watch: Watch = str) -> bool:
        def answer() -> bool:
            word = self.ask(f"{question} [y/n]", watch).lower()
            if word not in ("y", "yes", "n", "no"):
                raise MistakeError("type y or n, then press Enter.")
            return word.startswith("y")

        return self.until_right(answer)

    def until_right(self, step: Callable[[], T]) -> T:
        for _ in range(MAX_TRIES):
            try:
                return step()
            except MistakeError as mistake:
                self.terminal.say("")
                self.say(f"Not right yet: {mistake}")
        raise RobotdError(
            f"One step went wrong {MAX_TRIES} times in a row. Check that the robot file describes "
            "this robot, then run `robotd calibrate` again."
        )

    def turns(self, duration: float) -> Iterator[None]:
        """Yields at once, and then each period until `duration` has passed."""
        yield
        for _ in range(round(duration / PERIOD)):
            self.pause()
            yield

    def pause(self) -> None:
        self.clock.sleep_until(self.clock.now() + PERIOD)
