"""Feetech STS3215."""

from robotd.devices.servos.framing import Instruction
from robotd.devices.servos.polls import Query
from robotd.devices.servos.register import Values
from robotd.devices.servos.servo import Servo
from robotd.devices.servos.single_turn_bus import SingleTurnBus
from robotd.devices.servos.tables import STS

POSITION_MODE = 0


class FeetechBus(SingleTurnBus):
    _table = STS
    _readings = Query(STS.position.address, 6, "HHH")
    # After a reboot our next goal turns the torque back on, but D returns to its saved value.
    _watched = ((STS.torque_enable,), (STS.p_gain, STS.d_gain))

    def _read_method(self) -> Instruction:
        return Instruction.SYNC_READ

    def _wanted(self, servo: Servo) -> Values:
        return {
            STS.phase: STS.phase.decode(servo.memory) & ~STS.multi_turn,
            STS.homing_offset: 0,
            STS.mode: POSITION_MODE,
            STS.goal_acceleration: 0,
            STS.goal_time: 0,
            STS.goal_speed: 0,
            STS.torque_limit: STS.max_torque.decode(servo.memory),
            STS.save_lock: 1,  # the gains lie in EEPROM, and this keeps ours from wearing it
        }

    def _adopt(self, servo: Servo) -> None:
        super()._adopt(servo)
        fine = STS.phase.decode(servo.memory) & STS.fine_speed
        servo.speed_unit = STS.speed_unit * (1 if fine else STS.coarse_speed_factor)
