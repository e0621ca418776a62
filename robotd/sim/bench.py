"""An emulated robot on this computer's ports, with the robot file that leads to it."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

from robotd.robot.description import Description
from robotd.robot.document import MAX_BYTES, to_yaml
from robotd.robot.errors import InputError
from robotd.robot.files import read_bytes, write_text
from robotd.robot.robot_file import RobotFile
from robotd.robot.scene import Scene
from robotd.sim.emulated_robot import STEP, EmulatedRobot
from robotd.sim.emulators.camera import serving
from robotd.sim.wire_server import WireServer

MARK = "# Written by `robotd emulate`, and good for as long as that runs.\n"


@contextmanager
def emulating(
    original: RobotFile, path: Path, scene: Scene
) -> Iterator[tuple[WireServer, EmulatedRobot]]:
    """The robot file appears last, so a program may wait for it."""
    calibration_path = path.absolute().with_name(f"{path.stem}.calibration.yaml")
    for output in (path, calibration_path):
        _check_replaceable(output)
    with tempfile.TemporaryDirectory(prefix="robotd-") as folder:
        data = _rewired(original.description.model_dump(exclude_none=True), Path(folder))
        eye = f"{folder}/camera"
        if "camera" in data:
            data["camera"]["port"] = eye
        description = Description.model_validate(data | {"calibration": str(calibration_path)})
        robot = EmulatedRobot(description, scene=scene)
        camera = serving(robot.camera, eye) if robot.camera else nullcontext()
        with WireServer(robot.wires, robot.step, STEP) as server, camera:
            write_text(calibration_path, MARK + to_yaml(robot.calibration))
            write_text(path, MARK + to_yaml(description))
            yield server, robot


def _rewired(data: Any, folder: Path) -> Any:
    """Every port becomes a path in `folder`."""
    if not isinstance(data, dict):
        return data
    return {
        key: str(folder / value.strip("/").replace("/", "-")[-60:])
        if key in ("port", "chip") and isinstance(value, str)
        else _rewired(value, folder)
        for key, value in data.items()
    }


def _check_replaceable(path: Path) -> None:
    """A real robot's file or calibration is never overwritten."""
    if path.exists():
        text = read_bytes(path, MAX_BYTES).decode(errors="replace")
        if text and not text.startswith(MARK) and "emulated: true" not in text.splitlines():
            raise InputError(
                f"{path} exists, and is not the emulator's. Remove it, or --write elsewhere."
            )
