"""Whose mail a taught message is. Its text says so, since it outlasts the history."""

import re
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from spamfilter.errors import printable
from spamfilter.mail.limits import MAX_HEADER_BYTES
from spamfilter.mail.mime import MBOX_LINE, Structure
from spamfilter.store.tables import history, messages

RECIPIENT_FIELD = "X-Spamfilter-For"  # only in the store, and no learner reads it
MAX_NOTED_USERS = 100  # mail for more is no one's own

_ADDRESS_FIELDS = frozenset(
    "apparently-to bcc cc delivered-to envelope-to from resent-bcc resent-cc resent-from resent-to "
    "return-path sender to x-delivered-to x-envelope-to x-original-to".split()
)
_WORD = re.compile(r'[^\s<>,;:"()]+')  # also finds the addresses in a field that is malformed
_RECEIVED_FOR = re.compile(r"\bfor\s+<?([^\s<>;]+)", re.IGNORECASE)  # RFC 5321, 4.4
_RECIPIENTS = select(history.c.username).where(history.c.identity == bindparam("identity"))


class Parties(NamedTuple):
    noted: list[str]  # the users whom it reached through this filter
    named: list[str]  # the words of its address fields


def with_recipients(text: bytes, users: Iterable[str]) -> bytes:
    noted = sorted({*filter(None, users)})[:MAX_NOTED_USERS]
    fields = "".join(f"{RECIPIENT_FIELD}: {printable(user)}\r\n" for user in noted).encode()
    start = mbox_line.end() if (mbox_line := MBOX_LINE.match(text)) else 0
    return text[:start] + fields + text[start:]


def read_recipients(connection: Connection, identity: bytes) -> list[str]:
    """The users who have this message in their history; for outgoing mail, an empty name."""
    return list(connection.scalars(_RECIPIENTS, {"identity": identity}))


def read_parties(connection: Connection) -> Iterator[tuple[int, Parties]]:
    """Of each taught message that has its text."""
    query = select(messages.c.id, messages.c.text).where(messages.c.text.is_not(None))
    for number, packed in connection.execute(query.execution_options(yield_per=100)):
        try:
            top = zlib.decompressobj().decompress(packed, MAX_HEADER_BYTES)
        except zlib.error:
            continue  # `db check` names it
        parties = Parties([], [])
        for name, value in Structure(top).fields:
            if name == RECIPIENT_FIELD.lower():
                parties.noted.append(value.strip())
            elif name == "received":
                parties.named.extend(_RECEIVED_FOR.findall(value))
            elif name in _ADDRESS_FIELDS:
                parties.named.extend(_WORD.findall(value))
        yield number, parties
