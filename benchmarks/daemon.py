"""Measures the daemon against the emulator: start-up, memory, abuse, and its recording.

python -m benchmarks.daemon [MINUTES]
"""

import json
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import product
from pathlib import Path

from robotd.clients.client import Client
from robotd.robot.errors import RobotdError
from robotd.robot.robot_file import find_robot
from tests import networks
from tests.processes import ROBOTD, daemon, drive, emulator, start_trotting, started, wait_for
from tests.service.tapped import tapped

BARE_IMPORTS = "import numpy, onnxruntime, serial, sys; print(flush=True); sys.stdin.read()"
# In a process of its own, because a child inherits its parent's peak memory.
TIMER = """
import resource, subprocess, sys, time
began = time.monotonic()
subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL)
print([time.monotonic() - began, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * 1024e-6])
"""
ABUSE_TIME = 20  # s
QUICK = 2.3  # rad/s, twice a ramp's top speed


def memory(*pids):
    """Megabytes of proportional set size."""
    rollups = (Path(f"/proc/{pid}/smaps_rollup").read_text() for pid in pids)
    return sum(int(rollup.split("Pss:")[1].split()[0]) for rollup in rollups) * 1024 / 1e6


def daemon_memory(client):
    status = client.status()
    return memory(status["pid"], status["loop_pid"])


def timed(*command):
    """Seconds and peak megabytes."""
    return json.loads(subprocess.check_output([sys.executable, "-c", TIMER, *command]))


def abuse(path, seconds):
    """Floods, stalls, garbage and bad policies, over and over."""
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        crowd = [socket.socket(socket.AF_UNIX) for _ in range(20)]
        for client, line in zip(crowd, [b'{"op":"status"}\n', b"\xff{[\n"] * 10, strict=True):
            client.connect(path)
            client.send(line * 2000, socket.MSG_DONTWAIT)
        with suppress(RobotdError), Client(path) as client:
            client.load_bundle("bad", os.urandom(5_000_000))
        time.sleep(1)
        for client in crowd:
            client.close()


def walk_for(client, seconds):
    """Returns the deadlines missed."""
    before, end = client.status()["missed_deadlines"], time.monotonic() + seconds
    brief = client.command(0.2)
    while brief["driven"] and time.monotonic() < end:
        time.sleep(0.1)
        brief = client.command(0.2)
    assert brief["state"] == "walking", brief
    return client.status()["missed_deadlines"] - before


def bare_imports():
    """Seconds and megabytes of a Python that has only imported what any such loop needs."""
    began = time.monotonic()
    with started("-c", BARE_IMPORTS, program=(sys.executable,), stdin=subprocess.PIPE) as peer:
        peer.stdout.readline()
        return time.monotonic() - began, memory(peer.pid)


def measure(policy, seconds):
    """Returns the recording."""
    peer_time, peer_memory = bare_imports()
    began = time.monotonic()
    with daemon(stderr=subprocess.DEVNULL) as (_, client):
        ready = time.monotonic() - began
        print(f"Ready in {ready:.2f} s, {ready / peer_time:.1f} times the bare imports")
        client.load_policy(policy)
        client.walk((0.2, 0, 0))
        drive(client, lambda brief: brief["state"] == "walking")
        for quarter in (1, 2, 3, 4):
            missed, size = walk_for(client, seconds / 4), daemon_memory(client)
            print(
                f"After {quarter * seconds / 240:g} min: {missed} more deadlines missed; "
                f"{size:.1f} MB, {size / peer_memory:.1f} times the bare imports",
                flush=True,
            )
        abuser = "-c", f"from benchmarks.daemon import abuse; abuse('{client.path}', {ABUSE_TIME})"
        with started(*abuser, program=(sys.executable,)) as process:
            print(f"In {ABUSE_TIME} s of abuse: {walk_for(client, ABUSE_TIME)} deadlines missed")
            assert process.poll() is None
        return client.summary()["recording"]


def blow_times(folder):
    """Prints how long the robot walks on, by the last goal that moves too quickly for a ramp."""
    for victim, blow in product(("loop_pid", "pid"), (signal.SIGKILL, signal.SIGSTOP)):
        with (
            tapped("dynamixel-quad", folder / "robot.yaml") as tap,
            daemon(stderr=subprocess.DEVNULL) as (_, client),
        ):
            start_trotting(client, 1)
            os.kill(client.status()[victim], blow)
            struck = time.monotonic()
            wait_for(lambda: tap.limp)
            rows = tap.since(struck - 0.1)
        moves, times = abs(rows["goal"][3:] - rows["goal"][:-3]), rows["time"]
        quick = moves.max(axis=1) > QUICK * (times[3:] - times[:-3])
        name = "loop" if victim == "loop_pid" else "supervisor"
        print(f"{blow.name} to the {name}: walking ends in {times[3:][quick].max() - struck:.3f} s")


def main(minutes="1"):
    with tempfile.TemporaryDirectory() as name:
        os.environ["ROBOTD_HOME"] = name
        # The shipped robot's own servos would overheat, and rightly stop it, within minutes.
        robot = Path(name, "strong.yaml")
        text = find_robot("dynamixel-quad").read_text()
        robot.write_text(text.replace("servo: XM430-W210", "servo: XM540-W150"))
        with emulator(robot, Path(name, "robot.yaml")):
            recording = measure(networks.walking_tcn(Path(name)), 60 * float(minutes))
        print(f"The recording has {Path(recording).stat().st_size / 1e6:.0f} MB")
        for command in ("replay", "report"):
            seconds, peak = timed(ROBOTD, command, recording)
            print(f"`robotd {command}` takes {seconds:.1f} s and {peak:.0f} MB")
        blow_times(Path(name))


if __name__ == "__main__":
    main(*sys.argv[1:])
