import numpy as np
import pytest

from robotd.control.controller import Stance
from robotd.robot.faults import State
from robotd.runtime.timing import Timing
from tests.rig import Rig, WiredRig, description


def test_an_overrun_skips_its_deadlines_and_is_never_caught_up_on():
    rig, starts = Rig.twin(), []

    def overrun_the_fifth(pilot):
        starts.append(rig.clock.now())
        if len(starts) == 5:
            rig.clock.sleep_until(rig.clock.now() + 0.05)

    rig.instruct = overrun_the_fifth
    rig.run(0.2)
    assert np.diff(starts) == pytest.approx([0.02] * 4 + [0.06] + [0.02] * (len(starts) - 6))
    assert rig.ticks["missed"].sum() == 2


def test_silent_servo_leaves_a_tick_at_200_hz_inside_its_period():
    rig = WiredRig(description(imu=None))  # in simulated time, an IMU's read holds the tick up
    stance = Stance(rig.pilot.profile)
    stance.period = 0.005
    rig.walk(controller=stance)
    rig.run_until(State.WALKING)
    rig.robot.wires["/dev/ttyUSB0"].device.servos[3].silent = True
    rig.packed.clear()
    rig.run(0.08)
    assert (rig.ticks["servo_age"] > 0).all()
    assert not rig.ticks["missed"].any()


def test_period_error_counts_lateness_and_missed_ticks_across_batches_but_not_gaps():
    ticks = np.zeros(5, Rig.twin().layout.dtype)
    ticks["tick"], ticks["period"] = [0, 1, 2, 3, 9], 0.02
    ticks["lateness"], ticks["missed"] = [1e-4, 4e-4, 1e-4, 1e-4, 0.05], [0, 0, 1, 0, 0]
    timing = Timing()
    timing.add(ticks[:3])
    timing.add(ticks[3:])
    assert timing.figures()["period_error_us"] == {"p50": 300, "p99": 20000, "max": 20000}
