"""robotd make-safe. It imports neither numpy nor onnxruntime, so they cannot stop it."""

import click

from robotd.cli.options import robot_option
from robotd.clients.interrupts import Interrupts
from robotd.devices.ports import SystemPorts
from robotd.robot.locations import default_robot_file
from robotd.robot.robot_file import RobotFile
from robotd.service.make_safe import make_safe as lay_down


@click.command("make-safe")
@robot_option
@click.option("--release", is_flag=True, help="Torque off at once, without the ramp.")
def make_safe(robot: str | None, release: bool) -> None:
    """Lay down and release a robot that a dead process left standing."""
    file = RobotFile.load(robot) if robot or default_robot_file().exists() else None
    if not file or not file.calibration_path.exists():
        click.echo("No calibrated robot is set up, so robotd has powered none.")
        return
    with Interrupts() as interrupts:
        was_driving = lay_down(
            SystemPorts(),
            file.description,
            file.calibration(),
            lambda: release or interrupts.insisted,
        )
    click.echo("The robot is released." if was_driving else "The robot was limp already.")
