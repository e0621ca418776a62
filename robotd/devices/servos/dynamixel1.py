"""Dynamixel Protocol 1.0: AX, and MX as it leaves the factory."""

from robotd.devices.servos.framing import Instruction
from robotd.devices.servos.polls import Query
from robotd.devices.servos.register import Values
from robotd.devices.servos.servo import Servo
from robotd.devices.servos.single_turn_bus import SingleTurnBus
from robotd.devices.servos.tables import MX

FLAT_OUT = 0  # as a goal speed


class Dynamixel1Bus(SingleTurnBus):
    _table = MX  # AX differs only in units and gains, which each servo brings
    _readings = Query(MX.position.address, 6, "HHH")
    _watched = ((MX.torque_enable, MX.led),)

    def _read_method(self) -> Instruction:
        all_mx = all(servo.table is MX for servo in self._servos)
        return Instruction.BULK_READ if all_mx else Instruction.READ

    def _wanted(self, servo: Servo) -> Values:
        return {MX.goal_speed: FLAT_OUT}

    def _recover(self) -> None:
        """A shutdown sets the torque limit to 0. One that is still too hot shuts down again."""
        full = {servo: MX.max_torque.decode(servo.memory) for servo in self._servos}
        weak = [servo for servo in full if MX.torque_limit.decode(servo.memory) != full[servo]]
        restored = {servo.id: {MX.torque_limit: full[servo]} for servo in weak}
        self._line.apply(restored)

    def _while_driving(self, servo: Servo) -> Values:
        # After a reboot our next goal turns the torque back on, so only the dark LED tells.
        return {MX.led: 1}
