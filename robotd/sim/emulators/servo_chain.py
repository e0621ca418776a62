"""A chain of emulated servos on one serial wire, and the faults of that wire."""

import random
from collections.abc import Callable, Sequence

from robotd.devices.servos.framing import Framing
from robotd.devices.servos.products import Product, product_of
from robotd.devices.servos.tables import AX, MX, STS, Table, X
from robotd.robot.description import Bus
from robotd.robot.servo_models import ServoModel
from robotd.sim.emulators.dynamixel1 import AxServo, MxServo
from robotd.sim.emulators.dynamixel2 import XServo
from robotd.sim.emulators.feetech import StsServo
from robotd.sim.emulators.servo import EmulatedServo
from robotd.sim.emulators.servo_instructions import Audience, Reply
from robotd.sim.plant import Shaft

EMULATORS: dict[Table, Callable[[Product, ServoModel, Shaft], EmulatedServo]] = {
    X: XServo,
    MX: MxServo,
    AX: AxServo,
    STS: StsServo,
}


class ServoChain:
    """A `SerialDevice`. Faults strike a packet at a time."""

    def __init__(self, servos: list[EmulatedServo], rng: random.Random) -> None:
        self.servos = servos
        self.loss = 0.0  # the chance for each packet, in either direction
        self.corruption = 0.0  # likewise, of one flipped bit
        self.lose_requests = 0  # how many of the next
        self.lose_replies = 0
        self.corrupt_replies = 0
        self.delay_next_reply = 0.0  # s
        self.echo = False  # the adapter hears itself
        self._rng = rng
        self._partial: dict[Framing, bytes] = {}

    def advance(self, now: float) -> None:
        for servo in self.servos:
            servo.advance(now)

    def receive(self, data: bytes, now: float, baud: int) -> list[Reply]:
        listeners: dict[Framing, list[EmulatedServo]] = {}
        for servo in self.servos:
            if servo.hears(now, baud):
                listeners.setdefault(servo.framing, []).append(servo)
        heard = self._flipped(data) if self._happens(self.corruption) else data
        replies = []
        for framing, servos in listeners.items():
            packets, self._partial[framing] = framing.split(self._partial.get(framing, b"") + heard)
            for packet in packets:
                if self.lose_requests:
                    self.lose_requests -= 1
                elif not self._happens(self.loss):
                    replies += Audience(servos, framing, baud, self._rng).answer(packet, now)
        delivered = [reply for reply in map(self._delivered, replies) if reply]
        return [(0.0, data), *delivered] if self.echo else delivered

    def _delivered(self, reply: Reply) -> Reply | None:
        pause, packet = reply
        if self.lose_replies or self._happens(self.loss):
            self.lose_replies = max(self.lose_replies - 1, 0)
            return None
        if self.corrupt_replies or self._happens(self.corruption):
            self.corrupt_replies = max(self.corrupt_replies - 1, 0)
            packet = self._flipped(packet)
        delay, self.delay_next_reply = self.delay_next_reply, 0.0
        return pause + delay, packet

    def _happens(self, chance: float) -> bool:
        return chance > 0 and self._rng.random() < chance

    def _flipped(self, packet: bytes) -> bytes:
        bit = 1 << self._rng.randrange(8 * len(packet))
        return (int.from_bytes(packet, "little") ^ bit).to_bytes(len(packet), "little")


def emulated_chain(
    bus: Bus, servos: Sequence[tuple[int, ServoModel, Shaft]], rng: random.Random
) -> ServoChain:
    """Servos that have been set up for this bus. `factory_reset` puts one back in its box."""
    chain = ServoChain([], rng)
    for id, model, shaft in servos:
        product = product_of(model, bus.driver)
        servo = EMULATORS[product.table](product, model, shaft)
        servo.id, servo.baud, servo.return_delay = id, bus.baud, 0
        chain.servos.append(servo)
    return chain
