"""Where robotd keeps things on this computer."""

import os
from pathlib import Path

SHIPPED = Path(__file__).parent.parent / "shipped"
SERVICE_STATE = Path("/var/lib/robotd")


def user_state_folder(home: Path | None = None) -> Path:
    chosen = os.environ.get("XDG_STATE_HOME")
    return Path(chosen or (home or Path.home()) / ".local/state") / "robotd"


def state_folder() -> Path:
    """The service's folder once it is installed, so that commands and service see one robot."""
    if chosen := os.environ.get("ROBOTD_HOME"):
        return Path(chosen)
    return SERVICE_STATE if SERVICE_STATE.is_dir() else user_state_folder()


def default_robot_file() -> Path:
    return state_folder() / "robot.yaml"


def default_socket() -> Path:
    return state_folder() / "robotd.sock"


def policies_folder() -> Path:
    return state_folder() / "policies"


def experience_file(robot: str, origin: str) -> Path:
    return state_folder() / "experience" / f"{robot}.{origin}.jsonl"


def recordings_folder() -> Path:
    return state_folder() / "recordings"
