"""What is kept of a message, so that it can be recognised, read and taught later."""

import hashlib
import re
from typing import NamedTuple, Self

from spamfilter.mail import limits
from spamfilter.mail.message import Mail, Raw
from spamfilter.mail.mime import Structure, first

MAX_COPY_BYTES = 500_000  # without attachments

_BODY_LEAD = re.compile(rb"[\r\n]*+(?:>+(?=From ))?")
_ESCAPED_FROM = re.compile(rb"\n(>+)From ")
_TAIL_BYTES = 1_024


class Copy(NamedTuple):
    """For the history."""

    identity: bytes
    text: bytes | None

    @classmethod
    def of(cls, raw: Raw, mail: Mail, *, with_text: bool) -> Self:
        if not with_text:
            return cls(identity_of(raw, mail), None)
        text = without_attachments(raw) if mail.attachments else raw
        return cls(identity_of(raw, mail), text[:MAX_COPY_BYTES])


def identity_of(raw: Raw, mail: Mail) -> bytes:
    """The same for every copy. Stored lessons are found by it, so it must never change."""
    values = [first(mail.fields, name) for name in ("from", "date", "message-id")]
    lines = (" ".join(value.split()) for value in (*values, mail.subject, "", ""))
    digest = hashlib.sha256("\n".join(lines).encode())
    # Mailboxes differ in the blank lines around a body and in how they escape "From ".
    lead = _BODY_LEAD.match(raw, mail.body_start)
    assert lead is not None  # it may be empty
    position, end = lead.end(), _end_of_text(raw)
    with memoryview(raw) as view:  # since large mail is not in memory
        for escaped in _ESCAPED_FROM.finditer(raw, position, end):
            digest.update(view[position : escaped.start(1)])
            position = escaped.end(1)
        digest.update(view[position:end])
    return digest.digest()


def without_attachments(raw: Raw) -> bytes:
    """Still a message, which reads the same, but with its other parts emptied."""
    pieces, position = [], 0
    for part in Structure(raw).parts():
        kept = limits.MAX_PART_TEXT_BYTES if part.is_text else 0
        pieces.append(raw[position : min(part.end, part.start + kept)])
        position = part.end
    return b"".join([*pieces, raw[position:]])


def _end_of_text(raw: Raw) -> int:
    for end in range(len(raw), 0, -_TAIL_BYTES):
        start = max(end - _TAIL_BYTES, 0)
        if tail := raw[start:end].rstrip(b"\r\n"):
            return start + len(tail)
    return 0
