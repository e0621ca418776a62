"""Walks at 200 Hz with every core loaded, while an empty loop keeps the same deadlines.

python -m benchmarks.soak [MINUTES]
"""

import sys

from benchmarks.markdown import print_head, print_row, print_targets
from benchmarks.trial import Case, figures_of, peer_command, peer_ticks, set_up, walk
from tests.processes import PATIENCE, started

CASE = Case(rate=200, loaded=True)
GETTING_UP = 15.0  # s for which the empty loop runs on, so that it covers the whole walk


def main(minutes="10"):
    seconds = 60 * float(minutes)
    with set_up(CASE) as robot:
        command = peer_command("empty", robot, CASE, seconds + GETTING_UP)
        with started(program=command) as process:
            ours, own = walk(robot, seconds)
            process.wait(seconds + GETTING_UP + PATIENCE)
        empty = peer_ticks(robot)
    first, last = ours["time"][[0, -1]]
    assert empty["time"][0] <= first < last <= empty["time"][-1], "robotd was slow to get up"
    empty = empty[(empty["time"] >= first) & (empty["time"] <= last)]
    results = {"empty loop": figures_of(empty, CASE), "robotd": figures_of(ours, CASE)}
    print_head(
        *("Loop", "Ticks", "Missed", "Unanswered"),
        *("Latency p50 / p99 / max, µs", "Period error p50 / p99 / max, µs", "Drift, ppm"),
    )
    for loop, figures in results.items():
        counts = (figures[name] for name in ("ticks", "missed", "unanswered_ticks"))
        spreads = (figures[name].values() for name in ("latency_us", "period_error_us"))
        times = (" / ".join(map(str, spread)) for spread in spreads)
        print_row(loop, *counts, *times, f"{figures['drift_ppm']:.2f}")
    if own["fault"]:
        raise SystemExit(f"\nThe walk ended after {last - first:.0f} s: {own['message']}")
    name = f"Deadlines missed in {minutes} min at {CASE.rate} Hz under load"
    print_targets([(name, results["robotd"]["missed"], results["empty loop"]["missed"])])


if __name__ == "__main__":
    main(*sys.argv[1:])
