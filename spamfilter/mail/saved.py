"""A message from a file or a mailbox: one copy among many of what was once sent."""

import hashlib
import re
from functools import cached_property

from spamfilter.mail import limits, marks
from spamfilter.mail.message import Mail
from spamfilter.mail.mime import Structure, first
from spamfilter.mail.parse import parse
from spamfilter.mail.text import with_crlf

_ESCAPED_FROM = re.compile(rb"\n>+From ")


class SavedMessage:
    def __init__(self, data: bytes) -> None:
        self.raw = bytes(marks.unwrapped(with_crlf(data)))

    @cached_property
    def mail(self) -> Mail:
        return parse(self.raw, delivered=True)

    @cached_property
    def identity(self) -> bytes:
        """The same for every copy. Stored lessons are found by it, so it must never change."""
        values = [first(self.mail.fields, name) for name in ("from", "date", "message-id")]
        digest = hashlib.sha256()
        for value in (*values, self.mail.subject):
            digest.update(" ".join(value.split()).encode() + b"\n")
        # Mailboxes differ in the blank lines around a body and in how they escape "From ".
        body = b"\n" + self.raw[Structure(self.raw).body_start :].strip(b"\r\n")
        digest.update(_ESCAPED_FROM.sub(b"\nFrom ", body))
        return digest.digest()

    def without_attachments(self) -> bytes:
        """Still a message, which reads the same, but with its other parts emptied."""
        pieces, position = [], 0
        for part in Structure(self.raw).parts():
            kept = limits.MAX_PART_TEXT_BYTES if part.is_text else 0
            pieces.append(self.raw[position : min(part.end, part.start + kept)])
            position = part.end
        return b"".join([*pieces, self.raw[position:]])
