"""A message from a file or a mailbox: one copy among many of what was once sent."""

import hashlib
import re
from functools import cached_property

from spamfilter.mail import additions, limits
from spamfilter.mail.mime import Structure, first
from spamfilter.mail.parse import parse
from spamfilter.mail.sources import Found, Unreadable
from spamfilter.mail.text import with_crlf

_ESCAPED_FROM = re.compile(rb"\n>+From ")


class SavedMessage:
    def __init__(self, data: bytes) -> None:
        self._as_saved = with_crlf(data)
        self.raw = bytes(additions.unwrapped(self._as_saved))
        self.mail = parse(self.raw, delivered=True)

    @cached_property
    def _structure(self) -> Structure:
        return Structure(self.raw)

    @property
    def return_path(self) -> str:
        """The envelope sender, as delivery recorded it."""
        return first(self._structure.fields, "return-path").strip("<> ")

    @property
    def sealed_facts(self) -> list[str]:
        return [
            value for name, value in self._structure.fields if name == additions.FACTS_FIELD.lower()
        ]

    @property
    def is_tagged(self) -> bool | None:
        """Whether a filter has called this copy spam. None if it bears no verdict."""
        return additions.verdict_in(Structure(self._as_saved).fields)

    @cached_property
    def identity(self) -> bytes:
        """The same for every copy. Stored lessons are found by it, so it must never change."""
        values = [first(self.mail.fields, name) for name in ("from", "date", "message-id")]
        digest = hashlib.sha256()
        for value in (*values, self.mail.subject):
            digest.update(" ".join(value.split()).encode() + b"\n")
        # Mailboxes differ in the blank lines around a body and in how they escape "From ".
        body = b"\n" + self.raw[self._structure.body_start :].strip(b"\r\n")
        digest.update(_ESCAPED_FROM.sub(b"\nFrom ", body))
        return digest.digest()

    def without_attachments(self) -> bytes:
        """Still a message, which reads the same, but with its other parts emptied."""
        pieces, position = [], 0
        for part in self._structure.parts():
            kept = limits.MAX_PART_TEXT_BYTES if part.is_text else 0
            pieces.append(self.raw[position : min(part.end, part.start + kept)])
            position = part.end
        return b"".join([*pieces, self.raw[position:]])


def attached_messages(report: bytes) -> list[SavedMessage]:
    attached = Structure(with_crlf(report)).attached_messages()
    return [SavedMessage(data) for data in attached if data.strip()]


def read_saved(found: Found | Unreadable) -> tuple[str, SavedMessage] | Unreadable:
    """One message that trips the parser must not end a whole import."""
    if isinstance(found, Unreadable):
        return found
    try:
        return found.name, SavedMessage(found.data)
    except Exception as error:
        return Unreadable(found.name, f"could not be parsed: {error!r}")
