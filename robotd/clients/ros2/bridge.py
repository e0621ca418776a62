"""Joins the topics to the daemon, and finds the daemon again when it has restarted."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from robotd.clients.client import Client, connect
from robotd.clients.interrupts import Interrupts
from robotd.clients.ros2.commands import Commands
from robotd.clients.ros2.messages import Twist, TwistStamped
from robotd.clients.ros2.node import Node
from robotd.clients.ros2.steering import Steering
from robotd.clients.ros2.telemetry import TOPICS, Telemetry
from robotd.robot.errors import InputError, RobotdError

TWISTS = {"both": (Twist, TwistStamped), "plain": (Twist,), "stamped": (TwistStamped,)}
TURN = 0.025  # s between looks at cmd_vel
RETRY = 0.3  # s between tries to reach the daemon


class Bridge:
    """Publishing has a thread and a connection of its own, so that loading leaves no gap in tf."""

    def __init__(self, node: Node, socket: Path, say: Callable[[str], None]) -> None:
        self._node, self._socket, self._say = node, socket, say
        self._said = ""
        self._ended = threading.Event()

    def run(
        self,
        load: Callable[[Client], None],
        twists: str,
        commands: Commands,
        telemetry: Telemetry,
        rate: float,
    ) -> None:
        """Until a signal. A walk ends with its connection, which leaves the robot standing."""
        readers = [self._node.reader("cmd_vel", kind) for kind in TWISTS[twists]]
        with Interrupts() as interrupts, ThreadPoolExecutor(1) as pool:
            publishing = pool.submit(self._publish, telemetry, rate)

            def goes_on() -> bool:
                return not (interrupts.asked_to_end or publishing.done())

            try:
                for count, client in enumerate(self._connections(goes_on)):
                    if not count:
                        _try_out(client, load)
                    steering = Steering(client, load, self._tell)
                    with suppress(RobotdError):
                        while goes_on():
                            arrivals = [message for r in readers for message in _taken(r.take)]
                            steering.step(commands.wish(arrivals, time.monotonic(), time.time()))
                            time.sleep(TURN)
            finally:
                self._ended.set()
            publishing.result()

    def _publish(self, telemetry: Telemetry, rate: float) -> None:
        writers = {name: self._node.writer(name, kind) for name, kind in TOPICS.items()}
        for client in self._connections(lambda: not self._ended.is_set()):
            with suppress(RobotdError):
                # Ticks fall on whole multiples of their period, so we look in between.
                while not self._ended.wait((0.5 - time.monotonic() * rate) % 1 / rate):
                    messages = telemetry.messages(client.status(), time.monotonic(), time.time())
                    for name, message in messages.items():
                        writers[name].write(message)

    def _connections(self, goes_on: Callable[[], bool]) -> Iterator[Client]:
        while goes_on():
            if client := connect(self._socket):
                with client:
                    yield client
            else:
                self._tell(f"Waiting for a daemon on {self._socket}. Run `robotd daemon`.")
            time.sleep(RETRY * goes_on())

    def _tell(self, words: str) -> None:
        if words != self._said:
            self._said = words
            self._say(words)


def load_own_gait(client: Client) -> None:
    client.load_gait("crawl" if client.profile()["crawl"] else "trot")


def _try_out(client: Client, load: Callable[[Client], None]) -> None:
    """A policy that does not fit ends the command now. A daemon that is busy does not."""
    try:
        load(client)
    except InputError:
        raise
    except RobotdError:
        return


def _taken(take: Callable[[], Sequence[object]]) -> list[Twist | TwistStamped]:
    """Without DDS's notices that a writer has left, and without a frame's name that is not text."""
    try:
        return [sample for sample in take() if isinstance(sample, Twist | TwistStamped)]
    except UnicodeError:
        return []
