"""Hands a message to any milter with the packets that Postfix would send, on a new connection."""

import re
import socket
import struct
from collections.abc import Iterator

from spamfilter.servers.milter.wire import packet

MILTER_PORT = 10027

_OFFER = struct.pack(">III", 6, 0x1FF, 0x1FFFFF)  # the version, every action and every flag
_BODY_PACKET_BYTES = 65_535
_KEEPS_LEADING_SPACE = 0x100000
# For each command, the flags by which a milter asks not to be sent it, and not to answer it.
_FLAGS = {
    b"C": (0x01, 0x1000),
    b"H": (0x02, 0x2000),
    b"M": (0x04, 0x4000),
    b"R": (0x08, 0x8000),
    b"T": (0x200, 0x10000),
    b"L": (0x20, 0x80),
    b"N": (0x40, 0x40000),
    b"B": (0x10, 0x80000),
    b"E": (0, 0),
}
_CHANGES = b"+-2bhimqep"  # which come before the answer, as does a sign of progress


def _commands(raw: bytes, flags: int) -> Iterator[tuple[bytes, bytes]]:
    header, _, body = raw.partition(b"\r\n\r\n")
    if header.startswith(b"From "):  # as Postfix mends the first line of a saved message
        header = b"X-Mailbox-Line: " + header
    yield b"C", b"localhost\x004\x30\x39127.0.0.1\0"
    yield b"H", b"localhost\0"
    yield b"M", b"<sender@example.org>\0"
    yield b"R", b"<user@example.test>\0"
    yield b"T", b""
    for field in re.split(rb"\r\n(?![ \t])", header):
        name, _, value = field.partition(b":")
        value = value if flags & _KEEPS_LEADING_SPACE else value.removeprefix(b" ")
        yield b"L", b"%b\0%b\0" % (name, value.replace(b"\r\n", b"\n"))
    yield b"N", b""
    for start in range(0, len(body), _BODY_PACKET_BYTES):
        yield b"B", body[start : start + _BODY_PACKET_BYTES]
    yield b"E", b""


def by_milter(raw: bytes, port: int = MILTER_PORT) -> None:
    """Raises unless the milter takes the whole message, and accepts or rejects it."""
    with socket.create_connection(("127.0.0.1", port)) as link, link.makefile("rb") as stream:

        def ask(packets: bytes | bytearray) -> bytes:
            link.sendall(packets)
            while (answer := stream.read(int.from_bytes(stream.read(4)))) and answer[0] in _CHANGES:
                pass
            return answer

        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        flags = int.from_bytes(ask(packet(b"O", _OFFER))[9:13])
        unsent = bytearray()  # Postfix writes only when it needs an answer
        for letter, payload in _commands(raw, flags):
            not_sent, not_answered = _FLAGS[letter]
            unsent += packet(b"D", letter + b"i\x004XyZ12\0")  # even for a command left out
            if flags & not_sent:
                continue
            unsent += packet(letter, payload)
            if not flags & not_answered:
                answer, unsent = ask(unsent), bytearray()
                if not answer.startswith((b"c", b"a", b"r", b"y5") if letter == b"E" else b"c"):
                    raise RuntimeError(f"the milter answered {letter!r} with {answer!r}")
        link.sendall(packet(b"A") + packet(b"Q"))
