"""The failures that users are told about. Each message names the cause and the next step."""

from collections.abc import Iterable
from difflib import get_close_matches


class RobotdError(Exception):
    """Something failed that the user can put right. Exit status 1."""

    exit_status = 1


class InputError(RobotdError):
    """A file or an option is wrong. Exit status 2."""

    exit_status = 2


class DeviceError(RobotdError):
    """A device is missing, busy, silent or not what the robot file says."""


def suggest(word: str, known: Iterable[str]) -> str:
    """Name the known word nearest to a mistyped one, or all of them where none is near."""
    by_lower_case = {name.lower(): name for name in known}
    if nearest := get_close_matches(word.lower(), by_lower_case, n=1):
        return f"Did you mean '{by_lower_case[nearest[0]]}'?"
    return f"Choose from: {', '.join(by_lower_case.values()) or '(none)'}."
