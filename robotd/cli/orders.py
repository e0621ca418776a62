"""The commands that send the daemon one order."""

import time
from collections.abc import Callable
from pathlib import Path

import click

from robotd.cli.options import conclude, json_option, socket_option
from robotd.clients.client import Brief, Client
from robotd.clients.words import describe

POLL = 0.05  # s
MOVING = ("standing_up", "halting", "lying_down")


def _order(name: str, about: str, send: Callable[[Client], Brief], waits: bool) -> click.Command:
    @click.command(name, help=about)
    @socket_option
    @json_option
    def command(socket: Path) -> None:
        with Client(socket) as client:
            before = client.status()["fault"] if waits else None  # an old fault is no failure
            status = send(client)
            while waits and status["state"] in MOVING:
                time.sleep(POLL)
                status = client.status()
        conclude(status, describe(status), ok=not waits or status["fault"] == before)

    return command


status = _order("status", "Show what the daemon is doing.", Client.status, waits=False)
stand = _order("stand", "Stand up, and keep standing.", Client.stand, waits=True)
stop = _order("stop", "Stop walking and stand still.", Client.stop, waits=False)
lie_down = _order("lie-down", "Lie down and release the servos.", Client.lie_down, waits=True)
estop = _order("estop", "Release the servos at once. The robot drops.", Client.estop, waits=False)
reset = _order("reset", "Clear a latched fault. Nothing moves.", Client.reset, waits=False)
