"""Runs scenarios cheaply: each robot lives once, and each scenario is a fork of that life."""

import json
import os
import time
import traceback
from collections import deque

from tests.campaign.builds import BUILDS, STAGES
from tests.campaign.judge import Violation
from tests.campaign.trial import Trial


class _Over(BaseException):
    """No scenario starts later in this life."""


def verdicts(scenarios, jobs=1):
    """One for each scenario, in no fixed order."""
    for build in BUILDS:
        if own := [scenario for scenario in scenarios if scenario.build is build]:
            yield from forked(lambda tell, own=own: _live(own, tell, jobs))


def forked(task):
    """Yields what `task(tell)` and its own children tell, from a process of its own."""
    reading, writing = os.pipe()
    child = _spawn(lambda: task(lambda item: os.write(writing, json.dumps(item).encode() + b"\n")))
    os.close(writing)
    with os.fdopen(reading) as lines:
        yield from map(json.loads, lines)
    if os.waitpid(child, 0)[1]:
        raise RuntimeError("A process of the campaign died.")


def _spawn(task):
    if child := os.fork():
        return child
    try:
        task()
    except BrokenPipeError:  # the reader has seen enough
        pass
    except BaseException:
        traceback.print_exc()
        os._exit(1)
    os._exit(0)


def _live(scenarios, tell, jobs):
    due = deque(sorted(scenarios, key=lambda each: (STAGES.index(each.stage), each.share)))
    running = {}

    def reap():
        child, status = os.wait()
        if (scenario := running.pop(child)) and status:
            tell(_verdict(scenario, f"crash: its process ended with status {status}"))

    def visit(stage, share):
        while due and due[0].stage == stage and due[0].share <= share:
            scenario = due.popleft()
            running[_spawn(lambda: tell(_play(scenario, trial)))] = scenario  # noqa: B023
            while len(running) >= jobs:
                reap()
        if not due:
            raise _Over

    try:
        trial = Trial(scenarios[0].build)
        trial.live(visit)
    except _Over:
        pass
    except Violation as violation:
        for scenario in due:
            tell(_verdict(scenario, f"{violation}, before any strike"))
    while running:
        reap()


def _play(scenario, trial):
    try:
        return _verdict(scenario, "", scenario.play(trial))
    except Violation as violation:
        return _verdict(scenario, f"{violation} ({trial.judge.state}, {trial.judge.fault})")
    except Exception as error:
        place = traceback.extract_tb(error.__traceback__)[-1]
        return _verdict(scenario, f"crash: {error!r} in {place.name}"[:500])


def _verdict(scenario, violation, fault=None):
    cpu = round(time.process_time(), 3)
    return {"seed": scenario.seed, "violation": violation, "fault": fault, "cpu": cpu}
