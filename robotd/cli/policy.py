"""robotd policy"""

from dataclasses import asdict
from pathlib import Path

import click

from robotd.cli.options import FILE, conclude, json_option, robot_option
from robotd.control.policy import verify as verification
from robotd.control.policy.files import load_policy
from robotd.robot.calibration import nominal_calibration
from robotd.robot.profile import Profile, profile_of
from robotd.robot.robot_file import RobotFile, find_robot, is_mjcf
from robotd.robot.scene import require_mujoco


@click.group()
def policy() -> None:
    """Check a policy before it drives a robot."""


@policy.command()
@click.argument("name", metavar="POLICY")
@robot_option
@click.option("--trace", type=FILE, required=True, help="What the trainer computed, as .npz.")
@json_option
def verify(name: str, robot: str | None, trace: Path) -> None:
    """Replay a trainer's trace, and compare network inputs and joint targets."""
    verdict = verification.verify(load_policy(name), _profile(robot), verification.Trace(trace))
    text = (
        f"{verdict.diagnosis}\nLargest errors in {verdict.ticks} ticks: "
        f"inputs {verdict.max_obs_error:.2g}, targets {verdict.max_target_error:.2g} rad."
    )
    conclude(asdict(verdict), text, verdict.ok)


def _profile(robot: str | None) -> Profile:
    if not is_mjcf(path := find_robot(robot)):
        description = RobotFile.load(path).description
        return profile_of(description, nominal_calibration(description))
    require_mujoco()
    from robotd.sim.mjcf import profile_of_model, read_spec

    spec = read_spec(path)
    return profile_of_model(spec.compile(), spec.modelname)
