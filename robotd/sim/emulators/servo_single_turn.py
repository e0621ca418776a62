"""What emulated Protocol 1.0 and Feetech servos share."""

import math
from abc import abstractmethod

from robotd.sim.emulators.servo import EmulatedServo


class SingleTurnServo(EmulatedServo):
    goal_enables_torque = True  # reported, though in no manual
    _errors = 0  # bits of every reply

    @abstractmethod
    def _gain(self) -> float:
        """The P that it acts with."""

    def status(self, error: int = 0) -> int:
        return error | self._errors

    def _boot(self) -> None:
        self._errors = 0
        super()._boot()

    def _offset(self) -> int:
        return 0

    def _count(self) -> int:
        """Not wrapped."""
        return round(self.shaft.angle / self._tick + self.table.center) - self._offset()

    def _turns(self) -> int:
        """Whole turns between the shaft and the encoder's range."""
        table = self.table
        return math.floor((self._count() - table.last_tick / 2) / table.ticks_per_turn + 0.5)

    def _position(self) -> int:
        position = round(self._count() - self._turns() * self.table.ticks_per_turn)
        return min(max(position, 0), self.table.last_tick)  # an AX is blind for 60 degrees

    def _written(self, addresses: range) -> None:
        if self.table.goal.address in addresses and self.goal_enables_torque:
            self._put(self.table.torque_enable, 1)

    def _drive(self) -> None:
        ticks = self[self.table.goal] + self._offset() - self.table.center
        self.shaft.goal = ticks * self._tick + self._turns() * math.tau if self.torque_on else None
        self.shaft.stiffness = self._gain() * self._stiffness_per_gain
