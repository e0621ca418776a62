import numpy as np
import pytest

from tests.rig import Rig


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
