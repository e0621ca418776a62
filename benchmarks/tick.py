"""Times the tick through `robotd walk` beside the stock loop, on one emulator.

python -m benchmarks.tick [SECONDS]
"""

import json
import math
import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests import networks
from tests.processes import answer, emulator

READ_WIRE_TIME = 2020  # us: a Fast Sync Read of 10 bytes from twelve servos at 1 Mbaud


def main(seconds="60"):
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), {}
        os.environ["ROBOTD_HOME"] = name
        robot = folder / "robot.yaml"
        walk = "walk", "--robot", robot, "--command", "0.2,0,0", "--duration", seconds
        patience = float(seconds) + 60
        with emulator("dynamixel-quad", robot):
            rows["trot"] = answer(*walk, "--gait", "trot", timeout=patience)
            rows["shipped student"] = answer(*walk, "--policy", "dynamixel-quad", timeout=patience)
            rows["TCN-100"] = answer(
                *walk, "--policy", networks.joint_tcn(folder), timeout=patience
            )
            stock = [
                sys.executable,
                "-m",
                "benchmarks.stock",
                robot,
                folder / "policy.onnx",
                seconds,
            ]
            peer = json.loads(subprocess.check_output(stock))
    print(
        "| Loop | Latency p50 / p99, µs | of stock | of wire "
        "| IMU age, µs | CPU, µs | of stock | Missed | Walked, m |"
    )
    print("|---" * 9 + "|")
    print(row("stock, TCN-100", peer, peer))
    for label, figures in reversed(rows.items()):
        print(row(f"robotd, {label}", figures, peer))


def row(label, figures, peer):
    latency, cpu = figures["latency_us"], figures["cpu_us_per_tick"]
    cells = (
        label,
        f"{latency['p50']:.0f} / {latency['p99']:.0f}",
        f"{latency['p50'] / peer['latency_us']['p50']:.2f}",
        f"{latency['p50'] / READ_WIRE_TIME:.2f}",
        f"{figures['imu_age_us']['p50']:.0f}",
        f"{cpu:.0f}",
        f"{cpu / peer['cpu_us_per_tick']:.3f}",
        str(figures.get("missed_deadlines", "")),
        f"{math.hypot(*figures['position'][:2]):.1f}" if "position" in figures else "",
    )
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    main(*sys.argv[1:])
