"""Times the tick of `robotd walk` beside a stock and a tuned loop, one change at a time.

python -m benchmarks.tick [SECONDS]    # of each loop in each case
"""

import sys

from benchmarks.markdown import print_head, print_row, print_targets
from benchmarks.peers.bare import read_of
from benchmarks.policies import POLICIES
from benchmarks.trial import Case, measure
from robotd.devices.servos.line import read_time

LOOPS = ("stock", "tuned", "robotd")
BASE, TWO_BUSES, LOADED = Case(), Case(buses=2), Case(loaded=True)
FASTEST = {"rate": 400, "baud": 4_000_000}  # a tick's bytes take 2.76 ms at 1 Mbaud
SILENT = (Case(silent=True), Case(rate=200, silent=True))
CASES = (
    BASE,
    *(Case(network) for network in POLICIES if network != BASE.network),
    TWO_BUSES,
    Case(baud=4_000_000),
    Case(rate=200),
    Case(**FASTEST),
    LOADED,
    Case(rate=200, loaded=True),
    *SILENT,
)
LONGER = {BASE: 3, LOADED: 4}  # as most targets rest on these
BARE_TIME = 0.5  # s


def main(seconds="3"):
    print_head(
        *("Case", "Wire / bare read", "Latency p50", "Latency p99", "CPU a tick"),
        *("Period error p99", "Drift, ppm", "Missed", "Unanswered"),
    )
    results = {}
    for case in CASES:
        time = float(seconds) * LONGER.get(case, 1)
        results[case] = {loop: measure(loop, case, time) for loop in LOOPS}
        floor = "" if case.silent else f"{wire_time(case):.0f} / {bare_read(case)}"
        columns = zip(*map(cells, results[case].values()), strict=True)
        fault = results[case]["robotd"]["fault"]
        print_row(
            f"{case} (**ended by {fault}**)" if fault else case, floor, *map(" / ".join, columns)
        )
    print(f"\nEach cell is {' / '.join(LOOPS)}, and times are in µs.")
    print_targets(targets(results))


def bare_read(case):
    return measure("bare", case, BARE_TIME)["latency_us"]["p50"]


def wire_time(case):
    return 1e6 * read_time([read_of(range(12 // case.buses))], case.baud, 0, 0)


def cells(figures):
    latency = figures["latency_us"]
    values = latency["p50"], latency["p99"], figures["cpu_us_per_tick"]
    values += figures["period_error_us"]["p99"], figures["drift_ppm"]
    return [
        str(round(value)) for value in (*values, figures["missed"], figures["unanswered_ticks"])
    ]


def targets(results):
    def ratio(figure, case, peer, peers_case=None):
        return figure(results[case]["robotd"]) / figure(results[peers_case or case][peer])

    def latency(figures):
        return figures["latency_us"]["p50"]

    def cpu(figures):
        return figures["cpu_us_per_tick"]

    def period_error(figures):
        return figures["period_error_us"]["p99"]

    yield "Latency p50, of stock", ratio(latency, BASE, "stock"), 0.5
    yield "Latency p50, of tuned", ratio(latency, BASE, "tuned"), 1.1
    yield "Latency p50 on two buses, of one", ratio(latency, TWO_BUSES, "robotd", BASE), 0.7
    yield "CPU a tick, of stock", ratio(cpu, BASE, "stock"), 0.1
    yield "CPU a tick, of tuned", ratio(cpu, BASE, "tuned"), 2
    yield "Period error p99 under load, of stock", ratio(period_error, LOADED, "stock"), 0.02
    # A quartz clock is itself good to about 50 ppm, and so short a run cannot resolve much less.
    yield "Drift under load", abs(results[LOADED]["robotd"]["drift_ppm"]), 50, " ppm"
    for case in SILENT:
        worst = results[case]["robotd"]["latency_us"]["max"]
        name = f"Worst tick with a servo silent at {case.rate} Hz, of its period"
        yield name, worst * 1e-6 * case.rate, 1


if __name__ == "__main__":
    main(*sys.argv[1:])
