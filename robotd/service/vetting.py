"""Tries a policy in a process of its own, so that no file can crash or hang the loop."""

import os
import subprocess
import sys

from robotd.robot.errors import InputError, RobotdError
from robotd.robot.profile import Profile
from robotd.service.loop_link import python_command

PATIENCE = 30  # s


def vet(bundle: bytes, profile: Profile) -> None:
    command = python_command(__name__, profile.model_dump_json())
    try:
        tried = subprocess.run(command, input=bundle, capture_output=True, timeout=PATIENCE)
    except subprocess.TimeoutExpired as error:
        raise InputError(f"The policy did not load in {PATIENCE} s. Export it again.") from error
    if tried.returncode:
        raise InputError(tried.stdout.decode() or "The policy crashes on loading. Export it again.")


def main() -> None:
    os.nice(20)
    from robotd.runtime.controllers import build_controller, check_pace

    try:
        profile = Profile.model_validate_json(sys.argv[1])
        check_pace(build_controller("", sys.stdin.buffer.read(), profile), wire_time=0)
    except RobotdError as error:
        print(error, end="")
        sys.exit(error.exit_status)
