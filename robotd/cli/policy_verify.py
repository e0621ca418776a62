"""robotd policy verify"""

from dataclasses import asdict
from pathlib import Path

import click

from robotd.cli.options import FILE, conclude, json_option, robot_option
from robotd.cli.policy_options import nominal_profile
from robotd.control.policy import verify as verification
from robotd.control.policy.files import load_policy


@click.command()
@click.argument("name", metavar="POLICY")
@robot_option
@click.option("--trace", type=FILE, required=True, help="What the trainer computed, as .npz.")
@json_option
def verify(name: str, robot: str | None, trace: Path) -> None:
    """Replay a trainer's trace, and compare network inputs and joint targets."""
    files, profile = load_policy(name), nominal_profile(robot)
    verdict = verification.verify(files, profile, verification.Trace(trace))
    text = (
        f"{verdict.diagnosis}\nLargest errors in {verdict.ticks} ticks: "
        f"inputs {verdict.max_obs_error:.2g}, targets {verdict.max_target_error:.2g} rad."
    )
    conclude(asdict(verdict), text, verdict.ok)
