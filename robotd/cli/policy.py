"""robotd policy. Each subcommand is a file beside this one."""

import click

from robotd.cli.policy_import import import_
from robotd.cli.policy_pack import pack
from robotd.cli.policy_show import show
from robotd.cli.policy_verify import verify


@click.group(commands=[import_, pack, show, verify])
def policy() -> None:
    """Bring a trainer's policy in, and check it before it drives a robot."""
