"""The head of a request or a reply: one line, fields, and an empty line."""

import re
from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

from spamfilter.errors import printable

MAX_HEAD_BYTES = 16_384
HEAD_END = re.compile(rb"\n\r?\n")

_REQUEST_LINE = re.compile(r"([A-Z_]+) SPAMC/(\d{1,3})\.(\d{1,3})")
_SHOWN_CHARS = 80


class Status(IntEnum):
    """As in sysexits.h."""

    EX_OK = 0
    EX_DATAERR = 65
    EX_UNAVAILABLE = 69
    EX_TEMPFAIL = 75
    EX_PROTOCOL = 76
    EX_NOPERM = 77


class Failure(Exception):
    def __init__(self, status: Status, cause: str) -> None:
        super().__init__(cause)
        self.status = status

    def encode(self) -> bytes:
        return f"SPAMD/1.0 {self.status:d} {printable(str(self))}\r\n".encode()


class Request(NamedTuple):
    verb: str
    version: tuple[int, int]
    fields: dict[str, str]  # names in lower case

    def words(self, name: str) -> list[str]:
        return self.fields.get(name, "").lower().replace(",", " ").split()


def parse_request_line(line: bytes) -> tuple[str, tuple[int, int]]:
    text = line.decode(errors="replace").strip()
    if not (found := _REQUEST_LINE.fullmatch(text)):
        raise Failure(Status.EX_PROTOCOL, f"not a request: {text[:_SHOWN_CHARS]!r}")
    return found[1], (int(found[2]), int(found[3]))


def parse_fields(lines: bytes) -> dict[str, str]:
    fields = {}
    for line in filter(None, lines.splitlines()):
        name, colon, value = line.decode(errors="replace").partition(":")
        if not colon:
            raise Failure(Status.EX_PROTOCOL, f"not a field: {name[:_SHOWN_CHARS]!r}")
        fields[name.strip().lower()] = value.strip()
    return fields


def head(line: str, fields: Mapping[str, object]) -> bytes:
    lines = [line, *(f"{name}: {printable(str(value))}" for name, value in fields.items())]
    return "".join(f"{line}\r\n" for line in [*lines, ""]).encode()
