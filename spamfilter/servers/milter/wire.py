"""Packets: a length, a letter and a payload."""

import struct
from collections.abc import Iterator
from enum import IntFlag
from typing import NamedTuple, Self

from spamfilter.errors import printable
from spamfilter.mail.message import Raw
from spamfilter.servers.conversation import ProtocolError
from spamfilter.smtp.reply import Reply

VERSION = 6
MIN_VERSION = 2
MAX_PACKET_BYTES = 1024 * 1024  # Postfix's longest, a header field, has 100 kB

_BODY_PACKET_BYTES = 65_535
_NUMBER = struct.Struct(">I")
_NUMBER_BYTES = _NUMBER.size
_OFFER = struct.Struct(">III")


class Action(IntFlag):
    ADD_FIELDS = 0x01
    CHANGE_BODY = 0x02
    DELETE_RECIPIENTS = 0x08
    CHANGE_FIELDS = 0x10


_NEEDED_ACTIONS = sum(Action)
_KEEPS_LEADING_SPACE = 0x100000
# Each round trip that is left out spares both sides a wake-up.
_NOT_SENT = {b"N": 0x40, b"U": 0x100, b"T": 0x200}
_NOT_ANSWERED = {b"L": 0x80, b"C": 0x1000, b"H": 0x2000, b"M": 0x4000, b"B": 0x80000}
_WANTED = _KEEPS_LEADING_SPACE | sum(_NOT_SENT.values()) | sum(_NOT_ANSWERED.values())


class Agreement(NamedTuple):
    version: int
    flags: int

    @classmethod
    def on(cls, offer: bytes) -> Self:
        if len(offer) < _OFFER.size:
            raise ProtocolError("the offer of options is too short")
        version, actions, flags = _OFFER.unpack_from(offer)
        if version < MIN_VERSION or actions & _NEEDED_ACTIONS != _NEEDED_ACTIONS:
            raise ProtocolError(
                f"protocol {version} with actions {actions:#x}; use protocol {VERSION}"
            )
        return cls(min(version, VERSION), flags & _WANTED)

    @property
    def space(self) -> bytes:
        """What the mail server takes from the start of each field's value, and adds to ours."""
        return b"" if self.flags & _KEEPS_LEADING_SPACE else b" "

    def encode(self) -> bytes:
        return packet(b"O", _OFFER.pack(self.version, _NEEDED_ACTIONS, self.flags))

    def go_on(self, command: bytes) -> bytes:
        return b"" if self.flags & _NOT_ANSWERED.get(command, 0) else CONTINUE


class Packets:
    def __init__(self) -> None:
        self._unread = b""

    @property
    def is_mid_packet(self) -> bool:
        return bool(self._unread)

    def feed(self, block: bytes) -> Iterator[tuple[bytes, bytes]]:
        """Each whole packet's letter and payload."""
        data, start, read_length = self._unread + block, 0, _NUMBER.unpack_from
        size = len(data)
        while (letter := start + _NUMBER_BYTES) <= size:
            (length,) = read_length(data, start)
            if not 0 < length <= MAX_PACKET_BYTES:
                raise ProtocolError(
                    f"a packet of {length:,} bytes; the limit is {MAX_PACKET_BYTES:,}"
                )
            if size < letter + length:
                break
            start = letter + length
            yield data[letter : letter + 1], data[letter + 1 : start]
        self._unread = data[start:]


def strings(payload: bytes, at_least: int = 0) -> list[bytes]:
    *whole, rest = payload.split(b"\0")
    if rest or len(whole) < at_least:
        raise ProtocolError("a packet lacks the end of a string")
    return whole


def text(data: bytes) -> str:
    return data.decode(errors="surrogateescape")


def packet(letter: bytes, payload: bytes = b"") -> bytes:
    return _NUMBER.pack(len(payload) + 1) + letter + payload


def insert_field(name: bytes, value: bytes) -> bytes:
    """At the very top."""
    return packet(b"i", _NUMBER.pack(0) + name + b"\0" + value + b"\0")


def change_field(name: bytes, number: int, value: bytes) -> bytes:
    """The number counts from 1 among the fields of that name. An empty value deletes."""
    return packet(b"m", _NUMBER.pack(number) + name + b"\0" + value + b"\0")


def replace_body(raw: Raw, body_start: int) -> Iterator[bytes]:
    for start in range(body_start, len(raw), _BODY_PACKET_BYTES):
        yield packet(b"b", raw[start : start + _BODY_PACKET_BYTES])


def delete_recipient(written: bytes) -> bytes:
    return packet(b"-", written + b"\0")


def refuse(reply: Reply) -> bytes:
    line = f"{reply.code} {printable(reply.text)}".replace("%", "%%")
    return packet(b"y", line.encode("ascii", "replace") + b"\0")


CONTINUE, DISCARD = packet(b"c"), packet(b"d")
