"""Turns the wish of `cmd_vel` into orders, for as long as a person allows."""

from collections.abc import Callable

from robotd.clients.client import Client
from robotd.clients.controls import Speeds
from robotd.clients.driver import DOWN
from robotd.clients.words import concerns
from robotd.robot.errors import RobotdError

READY = ("standing", "halting")
WAITING = "Ignoring cmd_vel until `robotd stand`."
IGNORED = "Heard cmd_vel, but it moves nothing until `robotd stand`."
STOPPED = "Another client has stopped the robot, or taken it over."
FOLLOWING = "Following cmd_vel."


class Steering:
    """It is *engaged* from another client's `stand` until anything else stops the robot.

    A pause in the stream engages nothing: a planner whose robot was stopped pauses and tries again.
    """

    def __init__(
        self, client: Client, load: Callable[[Client], None], say: Callable[[str], None]
    ) -> None:
        self._client, self._load, self._say = client, load, say
        self._engaged = self._walking = self._heard = False
        self._go_ahead = 0  # the last that was taken up

    def step(self, wish: Speeds | None) -> None:
        """Raises once the daemon has gone."""
        self._heard |= bool(wish)
        try:
            if self._walking:
                self._steer(wish)
            else:
                self._wait(wish)
        except RobotdError as error:
            if not concerns(self._client.status()):  # which raises if this was no refusal
                self._say(STOPPED if self._engaged else str(error))
            self._engaged = self._walking = False

    def _steer(self, wish: Speeds | None) -> None:
        self._walking = self._client.command(*wish or (0, 0, 0))["driven"]
        if self._walking and not wish:
            self._client.stop()
            self._walking = False

    def _wait(self, wish: Speeds | None) -> None:
        status = self._client.status()
        if status["state"] in DOWN:
            self._engaged = False
        elif status["go_ahead"] not in (0, self._go_ahead):
            self._go_ahead, self._engaged = status["go_ahead"], False
            self._load(self._client)
            # From the load on, the daemon refuses our walk after any other client's order.
            self._engaged = self._client.status()["go_ahead"] == self._go_ahead
        elif wish and self._engaged and status["state"] in READY:
            self._client.walk(wish)
            self._walking = True
        why_not = " ".join([*concerns(status), IGNORED if self._heard else WAITING])
        self._say(FOLLOWING if self._engaged else why_not)
