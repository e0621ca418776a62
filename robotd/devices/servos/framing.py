"""The two packet formats: Dynamixel Protocol 2.0, and 1.0, which Feetech also uses."""

import struct
from abc import ABC, abstractmethod
from enum import IntEnum
from typing import NamedTuple

from fastcrc.crc16 import umts as crc16

BROADCAST = 0xFE
MAX_ID = 252


class Instruction(IntEnum):
    PING = 0x01
    READ = 0x02
    WRITE = 0x03
    REG_WRITE = 0x04
    ACTION = 0x05
    FACTORY_RESET = 0x06
    REBOOT = 0x08
    CLEAR = 0x10
    STATUS = 0x55
    SYNC_READ = 0x82
    SYNC_WRITE = 0x83
    FAST_SYNC_READ = 0x8A
    BULK_READ = 0x92
    BULK_WRITE = 0x93
    FAST_BULK_READ = 0x9A


class Packet(NamedTuple):
    id: int
    code: int  # the instruction; in a Protocol 1.0 reply, the error
    params: bytes
    intact: bool = True


class Status(NamedTuple):
    id: int
    error: int
    data: bytes


class Framing(ABC):
    version: int
    header: bytes
    prefix: struct.Struct  # header, ID, length of the rest
    check_size: int
    address: struct.Struct
    extent: struct.Struct  # an address and a byte count

    @abstractmethod
    def pack(self, id: int, code: int, params: bytes = b"") -> bytes: ...

    @abstractmethod
    def pack_status(self, id: int, error: int, data: bytes = b"") -> bytes: ...

    @abstractmethod
    def statuses(self, stream: bytes) -> list[Status]:
        """Every intact reply, whatever lies between them."""

    @abstractmethod
    def _unpack(self, id: int, frame: bytes) -> Packet: ...

    def split(self, stream: bytes) -> tuple[list[Packet], bytes]:
        """The packets in a stream, and the tail that may yet become one."""
        packets = []
        tail = None
        searched = consumed = 0
        while (start := stream.find(self.header, searched)) >= 0:
            # A length may be corrupt, so only an intact packet is skipped whole.
            searched = start + 1
            body = start + self.prefix.size
            _, id, length = self.prefix.unpack(stream[start:body].ljust(self.prefix.size, b"\xff"))
            if body + length > len(stream):
                tail = start if tail is None else tail
            elif id <= BROADCAST and length > self.check_size:
                packets.append(self._unpack(id, stream[start : body + length]))
                if packets[-1].intact:
                    tail, searched = None, body + length
                    consumed = searched
        if tail is None:
            tail = max(consumed, len(stream) - len(self.header) + 1)
        return packets, stream[tail:]


class Protocol1(Framing):
    version = 1
    header = b"\xff\xff"
    prefix = struct.Struct("<2sBB")
    check_size = 1
    address = struct.Struct("<B")
    extent = struct.Struct("<BB")

    def pack(self, id: int, code: int, params: bytes = b"") -> bytes:
        body = bytes((id, len(params) + 2, code)) + params
        return self.header + body + bytes((~sum(body) & 0xFF,))

    def pack_status(self, id: int, error: int, data: bytes = b"") -> bytes:
        return self.pack(id, error, data)

    def statuses(self, stream: bytes) -> list[Status]:
        return [Status(p.id, p.code, p.params) for p in self.split(stream)[0] if p.intact]

    def _unpack(self, id: int, frame: bytes) -> Packet:
        return Packet(id, frame[4], frame[5:-1], sum(frame[2:]) & 0xFF == 0xFF)


class Protocol2(Framing):
    version = 2
    header = b"\xff\xff\xfd\x00"
    prefix = struct.Struct("<4sBH")
    check_size = 2
    address = struct.Struct("<H")
    extent = struct.Struct("<HH")
    _BARE, _STUFFED = b"\xff\xff\xfd", b"\xff\xff\xfd\xfd"

    def pack(self, id: int, code: int, params: bytes = b"") -> bytes:
        body = (bytes((code,)) + params).replace(self._BARE, self._STUFFED)
        return sealed(self.prefix.pack(self.header, id, len(body) + 2) + body)

    def pack_status(self, id: int, error: int, data: bytes = b"") -> bytes:
        return self.pack(id, Instruction.STATUS, bytes((error,)) + data)

    def statuses(self, stream: bytes) -> list[Status]:
        return [
            Status(p.id, p.params[0], p.params[1:])
            for p in self.split(stream)[0]
            if p.intact and p.code == Instruction.STATUS and p.params
        ]

    def fast_head(self, blocks_size: int) -> bytes:
        """How a fast read's reply begins. Each servo adds error, ID, data and CRC, unstuffed."""
        prefix = self.prefix.pack(self.header, BROADCAST, 1 + blocks_size)
        return prefix + bytes((Instruction.STATUS,))

    def _unpack(self, id: int, frame: bytes) -> Packet:
        params = frame[8:-2].replace(self._STUFFED, self._BARE)
        return Packet(id, frame[7], params, is_sealed(frame))


def sealed(frame: bytes) -> bytes:
    """With Protocol 2.0's CRC appended."""
    return frame + crc16(frame).to_bytes(2, "little")


def is_sealed(frame: bytes) -> bool:
    return crc16(frame[:-2]) == frame[-2] | frame[-1] << 8


PROTOCOL_1, PROTOCOL_2 = Protocol1(), Protocol2()
