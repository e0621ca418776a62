"""A camera behind a child process of the supervisor.

pyrealsense2 keeps Python's lock while it searches the USB bus. In the supervisor itself, a lost
camera would so delay the heartbeat and lay the robot down, and a crash would take the daemon along.
"""

import os
import subprocess
import sys
from contextlib import closing, suppress
from multiprocessing import Pipe
from multiprocessing.connection import Connection

from robotd.devices.cameras import DepthFrame
from robotd.devices.ports import SystemPorts
from robotd.robot.errors import DeviceError
from robotd.robot.senses import DepthCamera
from robotd.service.loop_link import python_command

HUNG = 20.0  # s; the driver itself gives up far sooner, unless the library hangs
LEAVING_TIME = 2.0  # s to stop the stream


class CameraProcess:
    def __init__(self, camera: DepthCamera) -> None:
        self._camera, self.period = camera, 1 / camera.rate
        self._start()

    def frame(self) -> DepthFrame:
        if self._link.closed:
            self._start()
        answer: DepthFrame | str | None = None
        with suppress(OSError, EOFError):
            self._link.send(None)
            answer = self._link.recv() if self._link.poll(HUNG) else None
        if isinstance(answer, DepthFrame):
            return answer
        if answer is None:
            self.close()
        raise DeviceError(answer or "The camera's library crashed or hung. Check its cable.")

    def close(self) -> None:
        self._link.close()
        with suppress(subprocess.TimeoutExpired):
            self.process.wait(LEAVING_TIME)
        self.process.kill()
        self.process.wait()

    def _start(self) -> None:
        self._link, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                python_command(__name__, str(theirs.fileno()), self._camera.model_dump_json()),
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                start_new_session=True,
            )


def main() -> None:
    """Ends when the supervisor does."""
    os.nice(max(-os.nice(0), 0))  # the supervisor's priority is for its heartbeat
    link: Connection[DepthFrame | str, None] = Connection(int(sys.argv[1]))
    camera = SystemPorts().camera(DepthCamera.model_validate_json(sys.argv[2]))
    with closing(camera), suppress(OSError, EOFError):
        while True:
            link.recv()
            try:
                link.send(camera.frame())
            except DeviceError as error:
                link.send(str(error))
