"""robotd walk"""

from contextlib import ExitStack, closing
from pathlib import Path
from typing import Any

import click

from robotd.cli.options import FILE, Number, conclude, json_option, robot_option, socket_option
from robotd.cli.scene_options import only_in_sim, scene_options
from robotd.cli.walk_options import Choice, gait_option, parse_command, policy_option
from robotd.clients.interrupts import Interrupts
from robotd.clients.session import session
from robotd.clients.status_line import StatusLine
from robotd.clients.walker import see_through
from robotd.clients.words import verdict
from robotd.devices.clock import SimulatedClock, WallClock
from robotd.robot.errors import InputError, RobotdError
from robotd.robot.faults import Fault
from robotd.robot.scene import Scene
from robotd.runtime.orders import trip
from robotd.runtime.summary import Summary
from robotd.service.journal import Journal
from robotd.service.recorder import Recorder, Storage
from robotd.service.recording import bundle_name, check_recordable, copy_recording
from robotd.service.setup import Setup
from robotd.service.simulation import Simulation

FAST_DURATION = 10.0  # s; in simulated time nobody could press Ctrl-C at the right moment

Speeds = tuple[float, float, float]


@click.command()
@robot_option
@policy_option
@gait_option
@click.option("--command", default="0,0,0", metavar="VX,VY,WZ", help="m/s, m/s and rad/s.")
@click.option(
    "--duration",
    type=Number(0, min_open=True),
    metavar="S",
    help=f"Of the walking.  [default: until Ctrl-C; {FAST_DURATION:g} with --fast]",
)
@click.option("--record", type=FILE, help="Write this run's recording there.")
@scene_options
@click.option("--fast", is_flag=True, help="With --sim: run in simulated time.")
@click.option("--view", is_flag=True, help="With --sim: open MuJoCo's viewer.")
@socket_option
@json_option
def walk(
    robot: str | None,
    policy: str | None,
    gait: str | None,
    command: str,
    duration: float | None,
    record: Path | None,
    scene: Scene | None,
    fast: bool,
    view: bool,
    socket: Path,
) -> None:
    """Stand up, walk and lie down. Ctrl-C lies down early; a second one releases at once."""
    speeds, choice = parse_command(command), Choice.of(policy, gait)
    if record:
        check_recordable(record)
    if scene:
        duration = duration or (FAST_DURATION if fast else None)
        figures = _in_twin(Setup.load(robot, scene), choice, speeds, duration, record, fast, view)
    else:
        only_in_sim(fast=fast, view=view)
        figures = _on_robot(robot, socket, choice, speeds, duration, record)
    lost = bool(record and figures.get("recorder_problem"))
    conclude(figures, verdict(figures), ok=not (figures["fault"] or figures["fell"] or lost))


def _on_robot(
    robot: str | None,
    socket: Path,
    choice: Choice,
    speeds: Speeds,
    duration: float | None,
    record: Path | None,
) -> dict[str, Any]:
    with session(robot, socket, record=record) as client, StatusLine() as line:
        if client.path != socket:
            click.echo(
                f"{socket} is another robot's. This one's socket is {client.path}.", err=True
            )
        try:
            choice.load_into(client)
        except InputError:
            raise
        except RobotdError as error:
            status = client.status()
            fault = status["fault"] or (Fault.DEVICE_LOST.label if status["trouble"] else "busy")
            return Summary(1).figures() | {"fault": fault, "message": str(error)}
        see_through(client, speeds, duration, line)
        figures = client.summary()
    if record and figures["recording"] not in (None, str(record)):  # the daemon's
        try:
            copy_recording(Path(figures["recording"]), record)
            figures["recording"] = str(record)
        except InputError as error:
            figures["recorder_problem"] = str(error)
    elif record and not figures["recording"]:
        figures["recorder_problem"] = "The daemon records nothing. Give it a --record-budget."
    return figures


def _in_twin(
    setup: Setup,
    choice: Choice,
    speeds: Speeds,
    duration: float | None,
    record: Path | None,
    fast: bool,
    view: bool,
) -> dict[str, Any]:
    from robotd.runtime.controllers import build_controller
    from robotd.service.lookout import Lookout, between_ticks
    from robotd.sim.twin import load_twin
    from robotd.sim.viewer import viewing

    twin = load_twin(setup.path, setup.twin or Scene())
    controller = build_controller(choice.name, choice.bundle, twin.profile)
    with ExitStack() as stack:
        redraw = stack.enter_context(viewing(twin.world)) if view else lambda: True
        recorder = (
            Recorder(Storage(record), twin.profile, setup.files, wait=fast) if record else None
        )
        if recorder:
            stack.callback(recorder.close)
        interrupts, line = stack.enter_context(Interrupts()), stack.enter_context(StatusLine())
        journal, name = Journal(twin.profile, recorder), choice.name
        if choice.bundle:
            name = bundle_name(name, choice.bundle)
            journal.bundles[name] = choice.bundle
        glance = None
        if choice.bundle and controller.sight:
            lookout = stack.enter_context(closing(Lookout(setup, choice.bundle, journal.latest)))
            glance = between_ticks(lookout, name)

        def watch(simulation: Simulation) -> None:
            if glance:
                glance(simulation)
            ending = not redraw() or interrupts.asked_to_end
            if interrupts.insisted:
                simulation.orders.append(trip(Fault.ESTOP))
            elif ending and journal.news["driven"]:
                simulation.orders.append({"order": "lie_down"})
            if line.due:
                line.show(journal.news | journal.vitals())

        clock = SimulatedClock() if fast else WallClock()
        Simulation(twin, journal, watch).walk(name, controller, speeds, duration, clock)
    return journal.summary() | journal.recording()
