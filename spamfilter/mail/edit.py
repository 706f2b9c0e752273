"""Splices our fields into a message's own bytes. A parsed message is never written out."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from email.header import Header
from heapq import merge

from spamfilter.mail import additions
from spamfilter.mail.message import Raw

_BLOCK_BYTES = 256 * 1024
_PREFIXES = "|".join(additions.VERDICT_PREFIXES).encode()
_VERDICT_FIELDS = re.compile(rb"(?im)(?:^(?:%b).*+\n?(?:[ \t].*+\n?)*+)++" % _PREFIXES)
_VERDICT_HINT = re.compile(rb"-(?i:spam)")  # in every prefix, and far quicker to search for
_SUBJECT = re.compile(rb"(?im)^subject[ \t]*:[ \t]*")

_Splice = tuple[int, int, bytes]


@dataclass(frozen=True)
class Edit:
    fields: tuple[tuple[str, str], ...]  # to go on top; ASCII, and already folded
    remove_verdicts: bool = False
    subject_tag: str = ""

    def apply(self, raw: Raw) -> Iterator[bytes]:
        """The edited message, in blocks."""
        end = header_end(raw)
        fields = list(self.fields)
        tagging: list[_Splice] = []
        if self.subject_tag:
            tag = _encoded(self.subject_tag)
            # Recorded, so that the copy is still recognised after the setting has changed.
            fields.insert(-1, (additions.SUBJECT_TAG_FIELD, tag))
            if not (subject := _SUBJECT.search(raw, 0, end)):
                fields.append(("Subject", tag))
            elif raw[subject.end() : subject.end() + len(tag)] != tag.encode():
                tagging.append((subject.end(), subject.end(), f"{tag} ".encode()))
        yield "".join(f"{name}: {value}\r\n" for name, value in fields).encode("ascii")
        if raw[:1] in (b" ", b"\t"):
            yield b"\r\n"  # or the message's first line would continue our last field

        has_verdicts = self.remove_verdicts and _VERDICT_HINT.search(raw, 0, end)
        verdicts = _VERDICT_FIELDS.finditer(raw, 0, end) if has_verdicts else ()
        position = 0
        for start, stop, new in merge(((*found.span(), b"") for found in verdicts), tagging):
            yield from _blocks(raw, position, start)
            yield new
            position = stop
        yield from _blocks(raw, position, len(raw))


def header_end(raw: Raw) -> int:
    """The first empty line: the furthest that any mail program takes the header to go."""
    if raw[:1] in (b"\r", b" ", b"\t"):
        return 0
    found = raw.find(b"\r\n\r\n", 0)
    return len(raw) if found < 0 else found + 2


def _encoded(tag: str) -> str:
    # White space between two encoded words is not shown, so an encoded tag brings its own.
    return tag if tag.isascii() else Header(f"{tag} ", "utf-8").encode(linesep="\r\n")


def _blocks(raw: Raw, start: int, end: int) -> Iterator[bytes]:
    for position in range(start, end, _BLOCK_BYTES):
        yield raw[position : min(position + _BLOCK_BYTES, end)]
