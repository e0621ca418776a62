"""What all PWM servos share, whichever board gives the pulses. Pulses are in microseconds."""

import math
from collections.abc import Sequence

from robotd.devices.servo_bus import BusState, ServoSlot
from robotd.robot.errors import InputError

CENTER_PULSE = 1500
PULSE_PER_RADIAN = 2000 / math.pi  # nominal; a joint's calibrated `scale` corrects it
MIN_PULSE, MAX_PULSE = 500, 2500  # the widest range that hobby servos are sold with


def pulse_for(angle: float) -> float:
    return min(max(CENTER_PULSE + angle * PULSE_PER_RADIAN, MIN_PULSE), MAX_PULSE)


def angle_for(pulse: float) -> float:
    return (pulse - CENTER_PULSE) / PULSE_PER_RADIAN


def goals_in_force(pulses: Sequence[float | None]) -> list[float] | None:
    """NaN for a servo without pulses, and None if that is all of them."""
    return [angle_for(pulse) if pulse else math.nan for pulse in pulses] if any(pulses) else None


def unmeasured(servos: int) -> BusState:
    angle, speed, torque, voltage, temperature = ([math.nan] * servos for _ in range(5))
    return BusState(angle, speed, torque, voltage, temperature, alerts=[0] * servos)


def channels_of(slots: Sequence[ServoSlot], available: int, board: str) -> list[int]:
    for slot in slots:
        if slot.id >= available:
            raise InputError(
                f"{slot.joint} is on channel {slot.id}, but {board} has channels 0 to "
                f"{available - 1}. Correct the joint's `id`."
            )
    return [slot.id for slot in slots]
