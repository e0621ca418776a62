import itertools
import threading

import pytest

from robotd.devices import imu_sampler
from robotd.devices.imu import ImuSample
from robotd.devices.imu_sampler import ImuSampler, ReadSchedule
from robotd.robot.errors import DeviceError


def read_ends(period, durations):
    schedule, now, ends = ReadSchedule(), 1000.0, []
    for duration in durations:
        start = schedule.next_start(now, period)
        assert start >= now
        now = start + duration
        schedule.finished(now)
        ends.append(now)
    return ends


@pytest.mark.parametrize(("period", "interval"), [(0.02, 0.02), (0.01, 0.01), (0.004, 0.012)])
def test_reads_end_just_before_the_ticks_at_100_hz_or_less(period, interval):
    ends = read_ends(period, [0.0032] * 30)[3:]
    assert all(0 < -end % period < 0.0005 for end in ends)
    assert [b - a for a, b in itertools.pairwise(ends)] == pytest.approx([interval] * 26)


def test_one_stalled_read_does_not_age_the_samples_after_it():
    ends = read_ends(0.02, [0.003] * 5 + [0.3] + [0.003] * 5)
    assert all(0 < -end % 0.02 < 0.0005 for end in ends[6:])


def test_a_read_that_ends_early_is_not_repeated_for_the_same_tick():
    ends = read_ends(0.02, [0.005, 0.005] + [0.0001] * 30)
    assert len({end // 0.02 for end in ends[2:]}) == 30


class ScriptedImu:
    """Each call of `open` or `read` returns or raises the script's next entry."""

    def __init__(self, *script):
        self.script, self.calls, self.ended = list(script), [], threading.Event()

    def _next(self, call):
        if not self.script:
            self.ended.set()
            return None
        self.calls.append(call)
        if isinstance(entry := self.script.pop(0), Exception):
            raise entry
        return entry

    def open(self):
        return self._next("open")

    def read(self):
        return self._next("read")

    def close(self):
        self.calls.append("close")


def sample(time):
    return ImuSample(time, (1, 0, 0, 0), (0, 0, 0), (0, 0, 9.81))


def test_a_lost_port_is_reopened_and_a_rejected_sample_leaves_the_last(monkeypatch):
    monkeypatch.setattr(imu_sampler, "REOPEN_INTERVAL", 0.001)
    gone = DeviceError("gone")
    imu = ScriptedImu(sample(1), gone, gone, sample(2), sample(3), None)
    sampler = ImuSampler(imu)
    sampler.start(0.01)
    assert imu.ended.wait(30)
    sampler.stop()
    assert sampler.latest.time == 3
    assert " ".join(imu.calls) == "open read close open close open read read close"


def test_a_shorter_period_does_not_wait_out_the_long_one():
    imu = ScriptedImu(sample(1), sample(2))
    sampler = ImuSampler(imu)
    sampler.start(1e9)
    assert sampler.latest.time == 1
    sampler.period = 0.01
    assert imu.ended.wait(30)
    sampler.stop()
    assert sampler.latest.time == 2
