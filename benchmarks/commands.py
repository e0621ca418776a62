"""Times each command from launch to exit, on a small and a large input, beside a bare Python.

python -m benchmarks.commands

A command that runs until it is stopped is timed until its first line. Those that wait for a person
or a moving robot (calibrate, drive, monitor, stand, lie-down, shape) are not timed, nor are
`train`, `adapt` and `experience`. Needs the third-party samples in ../shared.
"""

import compileall
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import robotd
from benchmarks.markdown import print_head, print_row, print_targets
from benchmarks.policies import POLICIES
from benchmarks.stand import stand
from robotd.robot.robot_file import find_robot
from tests.mistakes import MANIFESTS
from tests.processes import ROBOTD, daemon, started

SAMPLES = Path(__file__).resolve().parents[2] / "shared" / "policies"
ANSWER_TIME = 150  # ms for `status` and `estop`
REPEAT_FOR = 1.5  # s
SPARE_DOMAIN = "97"  # so that the bridge meets none of the user's nodes
QUAD = "--robot", "dynamixel-quad"


def to_exit(*command):
    subprocess.run(list(map(str, command)), check=True, stdout=subprocess.DEVNULL)
    return time.monotonic()


def to_first_line(*command):
    with started(program=map(str, command), stderr=subprocess.STDOUT) as process:
        line, now = process.stdout.readline(), time.monotonic()
        assert process.poll() is None, line
        assert not line.startswith(("Error", "Usage", "Traceback")), line
        return now


def median_time(run, *command):
    """In ms. A quick command is run several times."""
    times = []
    while sum(times) < REPEAT_FOR:
        began = time.monotonic()
        times.append(run(*command) - began)
    return 1e3 * statistics.median(times)


def on_files(folder):
    """Yields a label, then the arguments, whose leading words name the command."""
    yield "", "--help"
    yield "a shipped robot", "init", "dynamixel-quad", "--out", folder / "new.yaml", "--force"
    model = SAMPLES / "go1_playground/robot.xml", "--servo", "XM430-W210"
    yield "a Go1's MJCF", "init", *model, "--out", folder / "go1.yaml", "--force"
    for name in ("MLP", "TCN-100, tenfold"):
        policy = POLICIES[name](folder, rate=50)
        yield name, "policy show", policy, *QUAD
        yield name, "policy pack", policy, "--out", folder / f"{name}.onnx"
    for name, *options in (
        ("go1_playground", "--preset", "playground-go1"),
        ("go2_unitree_rl_lab", "--joint-order", "unitree"),
    ):
        robot, out = ("--robot", SAMPLES / name / "robot.xml"), ("--out", folder / f"{name}.yaml")
        yield name, "policy import", SAMPLES / name, *robot, *out, *options
    for name in ("go1_playground", "anymal_tcn"):
        sample = SAMPLES / name
        against = "--robot", sample / "robot.xml", "--trace", sample / "golden.npz"
        yield name, "policy verify", MANIFESTS / f"{name}.yaml", *against
    for seconds in (2, 120):
        recording, label = folder / f"{seconds}.mcap", f"{seconds} s of the shipped student"
        walk = "--policy", "dynamixel-quad", "--command", "0.2,0,0", "--duration", seconds
        yield label, "walk --sim --fast", *QUAD, *walk, "--record", recording
        yield label, "replay", recording
        yield label, "report", recording
    brief = "--only", "tracking", "--runs", 1
    yield "one run of one test", "evaluate", *QUAD, "--policy", "dynamixel-quad", *brief
    dyret = "--robot", "dyret"
    yield "3 evaluations", "adapt --sim --fast", *dyret, "--course", "road", "--evaluations", 3
    yield (
        "300 rows",
        "experience import",
        find_robot("dyret").with_suffix(".twin.csv"),
        *dyret,
        "--sim",
    )
    yield "300 rows", "experience export", folder / "experience.csv", *dyret, "--sim"
    yield "", "service install --dry-run"


def on_devices(robot):
    port = "--port", robot.with_name("bus0"), "--baud", 1_000_000, "--protocol", 2
    yield "one servo", "servos", *port, "--id", 1
    yield "one port, one rate", "servos", *port
    yield "with 2 s of ticks", "doctor", "--robot", robot
    yield "a limp robot", "make-safe", "--robot", robot


def main():
    compileall.compile_dir(robotd.__path__[0], quiet=1)  # as pip does
    bare = median_time(to_exit, sys.executable, "-c", "")
    print_head("Command", "Input", "ms", "Of a bare Python")
    print_row("`python -c ''`", "", f"{bare:.0f}", 1)

    def row(label, words, *arguments, run=to_exit):
        took = median_time(run, ROBOTD, *words.split(), *arguments)
        print_row(f"`{words}`", label, f"{took:.0f}", f"{took / bare:.0f}")
        return took

    with tempfile.TemporaryDirectory() as name:
        os.environ.update(ROBOTD_HOME=name, ROS_DOMAIN_ID=SPARE_DOMAIN)
        folder = Path(name)
        with stand(folder, 1_000_000, 1, False) as robot:
            with daemon("--robot", robot, stderr=subprocess.DEVNULL):
                answers = {w: row("", w) for w in ("status", "stop", "estop", "reset")}
                row("until it serves", "cockpit", "--port", 0, run=to_first_line)
                row("until it listens", "ros2", "--gait", "trot", run=to_first_line)
            row("until it is ready", "daemon", "--robot", robot, run=to_first_line)
            for command in on_devices(robot):
                row(*command)
        row("until it serves", "emulate", *QUAD, "--write", folder / "e.yaml", run=to_first_line)
        for command in on_files(folder):
            row(*command)
    print_targets((f"`{w}` answers", answers[w], ANSWER_TIME, " ms") for w in ("status", "estop"))


if __name__ == "__main__":
    main()
