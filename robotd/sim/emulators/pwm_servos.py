"""Hobby servos on the outputs of an emulated PWM board."""

from collections.abc import Sequence

from robotd.devices.pwm import angle_for
from robotd.robot.servo_models import ServoModel
from robotd.sim.plant import Shaft


class PwmServos:
    def __init__(self, shafts: dict[int, tuple[ServoModel, Shaft]]) -> None:
        self.shafts = shafts  # by channel
        self.hold_without_pulses = False  # as many digital servos do
        self.gains = dict.fromkeys(shafts, 1.0)  # each one's angle per pulse, over the nominal

    def drive(self, pulses: Sequence[float | None], powered: bool) -> None:
        for channel, (model, shaft) in self.shafts.items():
            if powered and (pulse := pulses[channel]):
                shaft.goal = angle_for(pulse) * self.gains[channel]
                shaft.stiffness = model.stiffness
            elif not (powered and self.hold_without_pulses):
                shaft.goal = None
