"""A Feetech STS3215."""

from robotd.devices.servos.framing import Instruction
from robotd.devices.servos.register import Values
from robotd.devices.servos.tables import STS
from robotd.robot.alerts import Alert
from robotd.sim.emulators.servo_single_turn import SingleTurnServo

FULL_TORQUE = 1000
FACTORY_PHASE = 0x0C
RECENTER = 128  # written to torque enable
OVERLOAD, OVERLOAD_TIME, OVERLOAD_OUTPUT = 0.8, 2.0, 0.2  # of stall torque; s; of full output


class StsServo(SingleTurnServo):
    instructions = frozenset((*range(1, 7), Instruction.SYNC_READ, Instruction.SYNC_WRITE))
    unknown_instruction = bad_checksum = out_of_range = 0  # its error byte has no bits for these

    _eased_at = 0.0  # when the load was last bearable

    def fail(self, alert: Alert) -> None:
        """The error stands until the torque is turned off."""
        self._errors |= self._alert_bits(alert)
        if alert & ~(Alert.OVERLOADED | Alert.VOLTAGE):
            self._put(STS.torque_enable, 0)
        self._drive()

    def advance(self, now: float) -> None:
        super().advance(now)
        if abs(self.shaft.torque) <= OVERLOAD * self.model.stall_torque:
            self._eased_at = now
        elif now - self._eased_at > OVERLOAD_TIME:
            self.fail(Alert.OVERLOADED)

    def _factory_settings(self) -> Values:
        return {
            STS.firmware: 10,
            STS.return_delay: 0,
            STS.status_level: 1,
            STS.max_torque: FULL_TORQUE,
            STS.phase: FACTORY_PHASE,
            STS.p_gain: self._factory_gain,
            STS.d_gain: 32,
        }

    def _initial_ram(self) -> Values:
        return {STS.torque_limit: self[STS.max_torque], STS.save_lock: 1}

    def _gain(self) -> float:
        overloaded = self._errors and STS.alerts(self._errors) & Alert.OVERLOADED
        return self[STS.p_gain] * (OVERLOAD_OUTPUT if overloaded else 1)

    def _offset(self) -> int:
        return self[STS.homing_offset]

    def _turns(self) -> int:
        return 0 if self[STS.phase] & STS.multi_turn else super()._turns()

    def _position(self) -> int:
        return self._count() if self[STS.phase] & STS.multi_turn else super()._position()

    def _speed_unit(self) -> float:
        return STS.speed_unit * (1 if self[STS.phase] & STS.fine_speed else STS.coarse_speed_factor)

    def _refusal(self, address: int, data: bytes) -> int | None:
        writable = STS.id.address <= address and address + len(data) <= STS.position.address
        return None if writable and self._goal_allowed(address, data) else 0

    def _written(self, addresses: range) -> None:
        if self[STS.torque_enable] == RECENTER:
            self._put(STS.torque_enable, 0)
            self[STS.homing_offset] += self._position() - round(STS.center)
        if STS.torque_enable.address in addresses and not self.torque_on:
            self._errors = 0
        super()._written(addresses)

    def _drive(self) -> None:
        super()._drive()
        if self[STS.mode] != 0:
            self.shaft.goal = None
