"""The real tick on the real devices, with a pilot that is never told to stand."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing

import numpy as np

from robotd.commissioning.doctor.check import Check, Verdict, judged
from robotd.control.pilot import Pilot
from robotd.devices.ports import Ports
from robotd.robot.calibration import Calibration
from robotd.robot.description import Description
from robotd.robot.values import Array
from robotd.runtime.devices import Devices
from robotd.runtime.loop import run_loop
from robotd.runtime.record import Layout

GoRealtime = Callable[[], Mapping[str, bool]]  # as runtime.realtime has it
TICKS = 100
TOLERABLE = 5  # ticks in all that are missed or get no answer


class _Timer:
    def __init__(self) -> None:
        self.packed: list[bytes] = []

    def instruct(self, pilot: Pilot) -> None:
        """No orders, so no targets."""

    def observe(self, pilot: Pilot, tick: bytes) -> bool:
        self.packed.append(tick)
        return len(self.packed) < TICKS


def check_timing(
    ports: Ports,
    robot: Description,
    calibration: Calibration,
    obstacles: Sequence[str],
    go_realtime: GoRealtime,
) -> Iterator[Check]:
    refused = [name.replace("_", " ") for name, granted in go_realtime().items() if not granted]
    finding = f"This user gets no {' and no '.join(refused)}." if refused else "All granted."
    fix = "Walk through the service, which has them, or raise rtprio and memlock in limits.conf."
    yield judged("real-time rights", finding, fix, warn=bool(refused))
    if obstacles:
        yield Check("loop timing", Verdict.SKIP, f"Not measured, as {obstacles[0]}.")
        return
    with closing(Devices(ports, robot, calibration)) as devices:
        devices.connect()
        timer = _Timer()
        run_loop(devices, Pilot(devices.profile), timer, ports.clock)
        ticks = Layout(devices.profile).table(timer.packed)
        trouble = "" if ticks["connected"].all() else devices.trouble or "Check the servos' cables."
    if trouble:
        yield Check("loop timing", Verdict.FAIL, "The loop could not keep the servos.", trouble)
    else:
        yield _judge(ticks)


def _judge(ticks: Array) -> Check:
    missed, unanswered = int(ticks["missed"].sum()), int((ticks["servo_age"] > 0).sum())
    typical, worst = np.percentile(ticks["latency"], [50, 100]) * 1e3
    finding = (
        f"{len(ticks)} ticks at {1 / ticks['period'][0]:g} Hz: {missed} missed, "
        f"{unanswered} unanswered; latency {typical:.1f} ms, at worst {worst:.1f}; "
        f"up to {ticks['lateness'].max() * 1e3:.1f} ms late."
    )
    fix = "Stop other programs, and see to the real-time rights and the bus rate."
    if unanswered > missed:
        fix = "Check the servos' cables and power, or lower the baud rate."
    lost = missed + unanswered
    return judged("loop timing", finding, fix, fail=lost > TOLERABLE, warn=lost > 0)
