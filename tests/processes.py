"""robotd's commands as real processes."""

import json
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

from robotd.cli import main
from robotd.clients.client import connect

ROBOTD = str(Path(sys.executable).with_name("robotd"))
PATIENCE = 60  # s; only a failure waits this long


def robotd(*arguments, timeout=PATIENCE, **options):
    command = [ROBOTD, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=timeout, **options)


def answer(*arguments, status=0, **options):
    done = robotd(*arguments, "--json", **options)
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def wait_for(condition, poll=0.02):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(poll)
    return result


@contextmanager
def started(*arguments, program=(ROBOTD,), **options):
    options = {"stdout": subprocess.PIPE, "text": True} | options
    with subprocess.Popen([*program, *map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.terminate()
            process.send_signal(signal.SIGCONT)
            try:
                process.wait(15)
            finally:
                process.kill()


@contextmanager
def emulator(robot, path):
    with started("emulate", "--robot", robot, "--write", path) as process:
        assert "Serving" in process.stdout.readline()
        yield process


@contextmanager
def daemon(*arguments, **options):
    """Yields the process and a client, once the first try to start the loop has ended."""
    with started("daemon", *arguments, **options) as process, wait_for(connect) as client:
        wait_for(lambda: "is starting" not in client.status()["trouble"])
        yield process, client


def drive(client, until, command=(0.2, 0, 0)):
    """Keep the deadman at bay."""
    return wait_for(lambda: until(client.command(*command)), poll=0.05)


def start_trotting(client, seconds=0.6):
    client.load_gait()
    client.walk((0.2, 0, 0))
    drive(client, lambda brief: brief["state"] == "walking")
    end = time.monotonic() + seconds
    drive(client, lambda _: time.monotonic() > end)


def invoke(*arguments, status=0):
    """In this process, which saves the imports. Returns the JSON answer, or else the error."""
    done = CliRunner().invoke(main.robotd, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout) if status < 2 else done.stderr
