"""An AX servo, or an MX with Protocol 1.0 firmware."""

from enum import IntFlag

from robotd.devices.servos.framing import Instruction
from robotd.devices.servos.register import Values
from robotd.devices.servos.tables import AX, MX
from robotd.robot.alerts import Alert
from robotd.sim.emulators.servo_single_turn import SingleTurnServo

FULL_TORQUE = 1023
SHUTDOWN = 0x24  # on overheating or overload
WRITABLE = frozenset((*range(MX.id.address, MX.position.address), MX.eeprom_lock.address, 48, 49))


class Error(IntFlag):
    ANGLE_LIMIT = 0x02
    RANGE = 0x08
    CHECKSUM = 0x10
    INSTRUCTION = 0x40


class MxServo(SingleTurnServo):
    instructions = frozenset((*range(1, 7), Instruction.SYNC_WRITE, Instruction.BULK_READ))
    unknown_instruction, bad_checksum, out_of_range = Error.INSTRUCTION, Error.CHECKSUM, Error.RANGE

    def fail(self, alert: Alert) -> None:
        self._errors |= self._alert_bits(alert)
        if self._errors & self[MX.shutdown]:
            self._put(MX.torque_enable, 0)
            self[MX.torque_limit] = 0

    def advance(self, now: float) -> None:
        self._errors &= self.memory[MX.shutdown.address]  # the others pass with their cause
        super().advance(now)

    def _factory_settings(self) -> Values:
        return {
            MX.firmware: 41,
            MX.baud: 34,
            MX.max_torque: FULL_TORQUE,
            MX.status_level: 2,
            MX.shutdown: SHUTDOWN,
        }

    def _initial_ram(self) -> Values:
        return self.table.gains(self._factory_gain) | {MX.torque_limit: self[MX.max_torque]}

    def _gain(self) -> float:
        return self[MX.p_gain]

    def _refusal(self, address: int, data: bytes) -> int | None:
        locked = address < MX.ram_start and self[MX.eeprom_lock]
        if locked or not WRITABLE.issuperset(range(address, address + len(data))):
            return Error.RANGE
        return None if self._goal_allowed(address, data) else Error.ANGLE_LIMIT

    def _written(self, addresses: range) -> None:
        super()._written(addresses)
        if MX.torque_limit.address in addresses and self[MX.torque_limit]:
            self._errors = 0

    def _drive(self) -> None:
        super()._drive()
        wheel_mode = self[MX.max_position] == 0
        if wheel_mode or not self[MX.torque_limit]:
            self.shaft.goal = None


class AxServo(MxServo):
    instructions = MxServo.instructions - {Instruction.BULK_READ}

    def _factory_settings(self) -> Values:
        return super()._factory_settings() | {AX.firmware: 24, AX.baud: 1}

    def _initial_ram(self) -> Values:
        return super()._initial_ram() | {AX.cw_margin: 1, AX.ccw_margin: 1}

    def _gain(self) -> float:
        slope = 1 << max(self[AX.cw_slope].bit_length() - 1, 1)
        return AX.gain_times_slope / slope
