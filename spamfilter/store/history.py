"""Writes what happened to each message, and removes it in time."""

import json
from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import lru_cache
from operator import itemgetter
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import Connection, select
from sqlalchemy.exc import NoResultFound

from spamfilter.errors import UserError
from spamfilter.store.bulk import BulkInsert
from spamfilter.store.campaigns import Sighted, add_to_campaigns
from spamfilter.store.clock import Clock, note_dates
from spamfilter.store.tables import footprints, history, scans, search_terms
from spamfilter.util.addresses import forms_of

ROWS_EXPIRED_AT_ONCE = 2_000  # so that other writers do not wait for long

# Of one message.
MAX_LINES_OF_USER = 20
MAX_WHOLE_LINES_BYTES = 1024 * 1024  # past this, each text that they share is cut to:
BRIEF_BYTES = 32
MAX_LINES_BYTES = 8 * 1024 * 1024  # enough for as many recipients as the servers take

# What rows and their indexes take besides their texts, as measured on both kinds of database.
LINE_BYTES = 300
SCAN_BYTES = 500
FINGERPRINT_ROWS_BYTES = 1_100

UNKNOWN_SOURCE = 0

_texts_of = itemgetter("recipient", "sender", "author", "subject", "subject_key", "name_key")
_keys_of = itemgetter("recipient_key", "sender_key", "author_key")


class Disposition(StrEnum):
    """The verdict's action, unless something else came of the message. The mildest is first."""

    DELIVER = "deliver"
    TAG = "tag"
    QUARANTINE = "quarantine"
    REJECT = "reject"
    DEFER = "defer"


SEVERITY: dict[str, int] = {disposition: number for number, disposition in enumerate(Disposition)}


class State(StrEnum):
    HELD = "held"
    RELEASED = "released"
    DELETED = "deleted"
    EXPIRED = "expired"
    OBSERVED = "observed"  # in a trial, so the action was not taken


class Line(NamedTuple):
    """What happened for one recipient."""

    recipient: str
    username: str
    action: str  # a `Disposition`
    state: str | None
    label: str | None = None
    score: float | None = None
    verdict: int | None = None


class Terms(NamedTuple):
    """As the table `search_terms` has them."""

    links: str = ""
    files: str = ""
    client: bytes | None = None
    queue_id: str | None = None
    message_id: str | None = None


class Record(NamedTuple):
    id: str
    time: float
    sender: str
    author: str
    subject: str
    identity: bytes | None
    lines: list[Line]
    rules: list[str]  # that hit, for the tallies
    evidence: bytes
    features: bytes
    text: bytes | None
    source: int = UNKNOWN_SOURCE  # the same for all mail from one place
    name: str = ""  # the author's
    terms: Terms | None = None
    sighted: Sighted | None = None


class Scan(NamedTuple):
    evidence: bytes
    features: bytes
    text: bytes | None


class KeptLines(NamedTuple):
    rows: list[dict[str, Any]]
    size: int
    lacks_held: bool  # so someone could not release it


_LINE_COLUMNS = (
    *("id", "time", "sender", "author", "subject", "identity", *Line._fields),
    *("recipient_key", "sender_key", "author_key", "subject_key", "name_key"),
)
_values_of = itemgetter(*_LINE_COLUMNS)
_ADD_LINES = BulkInsert(history, (*_LINE_COLUMNS, "campaign"))
_ADD_SCANS = BulkInsert(scans, ("time", "id", *Scan._fields), replacing=["evidence"])
_ADD_FOOTPRINTS = BulkInsert(footprints, ("time", "id", "size", "source"), replacing=["size"])
_ADD_TERMS = BulkInsert(search_terms, ("time", "id", *Terms._fields), replacing=["queue_id"])


def add_records(connection: Connection, records: Sequence[Record], *, held_lines: bool) -> int:
    """The lines of held mail are written with the message, and the others later.

    Returns the room that they take.
    """
    note_dates(connection, (record.time for record in records))
    compress = zstandard.ZstdCompressor(level=1, write_checksum=True).compress
    scan_rows, footprint_rows, term_rows, line_rows, total = [], [], [], [], 0
    for record in records:
        key, lines = (record.time, record.id), kept_lines(record)
        scan = record.evidence, record.features, compress(record.text) if record.text else None
        size = SCAN_BYTES + sum(map(len, filter(None, scan))) + lines.size
        size += FINGERPRINT_ROWS_BYTES if record.sighted else 0
        if record.terms:
            size += sum(len(term) for term in record.terms if term)
            term_rows.append((*key, *record.terms))
        total += size
        scan_rows.append((*key, *scan))
        footprint_rows.append((*key, size, record.source))
        line_rows += [row for row in lines.rows if (row["state"] == State.HELD) == held_lines]
    _ADD_SCANS.run(connection, scan_rows)
    _ADD_FOOTPRINTS.run(connection, footprint_rows)
    _ADD_TERMS.run(connection, term_rows)
    sighted = [record.sighted for record in records if record.sighted]
    campaigns = add_to_campaigns(connection, sighted)
    _ADD_LINES.run(
        connection, [(*_values_of(row), campaigns.get(row["id"], "")) for row in line_rows]
    )
    return total


def kept_lines(record: Record) -> KeptLines:
    """Each line repeats the sender and the subject, which the sender must not multiply at will."""
    seen: dict[tuple[str, str | None], int] = {}
    lines = []
    for line in record.lines:
        whose = line.username or line.recipient, line.state
        seen[whose] = seen.get(whose, 0) + 1
        # Held mail can be released only to an address that has a line.
        if seen[whose] <= MAX_LINES_OF_USER or line.state == State.HELD:
            lines.append(line)
    whole = _shared_columns(record)
    rows = [_row(whole, line) for line in lines]
    if (size := sum(map(_size_of, rows))) <= MAX_WHOLE_LINES_BYTES:
        return KeptLines(rows, size, lacks_held=False)

    brief = _shared_columns(_shortened(record))
    # Outgoing mail is erased by its sender's address, which must therefore stay whole.
    rows[1:] = [row | brief if row["username"] else row for row in rows[1:]]
    sizes, size, left_out = [*map(_size_of, rows)], 0, set()
    # Real addresses are short, so those that are made up to take room go first.
    for number in [0, *sorted(range(1, len(rows)), key=sizes.__getitem__)]:
        if size + sizes[number] <= MAX_LINES_BYTES:
            size += sizes[number]
        else:
            left_out.add(number)
    return KeptLines(
        [row for number, row in enumerate(rows) if number not in left_out],
        size,
        lacks_held=any(lines[number].state == State.HELD for number in left_out),
    )


def read_scan(connection: Connection, scan_id: str, time: float) -> Scan:
    its = (scans.c.time == time) & (scans.c.id == scan_id)
    try:
        row = connection.execute(select(scans).where(its)).one()
        json.loads(row.evidence)
        return Scan(row.evidence, row.features, row.text and zstandard.decompress(row.text))
    except (NoResultFound, ValueError, zstandard.ZstdError) as error:
        cause = "its text in the history is damaged; run `spamfilter db rebuild`"
        raise UserError(f"{scan_id}: {cause}") from error


def mark_announced(connection: Connection, numbers: Collection[int]) -> None:
    for number in numbers:
        connection.execute(
            history.update().where(history.c.number == number).values(is_announced=True)
        )


def expire(connection: Connection, clock: Clock, seconds: float, once_held_seconds: float) -> bool:
    """Removes the oldest. Mail that was held has a time of its own. Returns whether more is due."""
    was_held = history.c.state.in_([State.RELEASED, State.DELETED, State.EXPIRED])
    is_plain = history.c.state.is_(None) | (history.c.state == State.OBSERVED)
    may_go = is_plain | (was_held & clock.is_older(history.c.time, once_held_seconds))
    lines_due = clock.is_older(history.c.time, seconds) & may_go
    scans_due = clock.is_older(scans.c.time, seconds)
    oldest = select(history.c.time).where(lines_due).order_by(history.c.time)
    if (last := connection.scalar(oldest.offset(ROWS_EXPIRED_AT_ONCE).limit(1))) is not None:
        lines_due, scans_due = (
            lines_due & (history.c.time <= last),
            scans_due & (scans.c.time <= last),
        )
    connection.execute(history.delete().where(lines_due))
    is_needed = select(history.c.id).where(history.c.id == scans.c.id).exists()
    connection.execute(scans.delete().where(scans_due & ~is_needed))
    return last is not None


@lru_cache(maxsize=1_000)
def address_key(address: str) -> bytes:
    """Such as `org.example.@ann`, so that all in a domain lie together."""
    forms = forms_of(address)
    local, _, domain = forms[1].rpartition("@") if forms else (address.lower(), "", "")
    return f"{'.'.join(reversed(domain.split('.')))}.@{local}".encode(errors="replace")


def _row(shared: dict[str, object], line: Line) -> dict[str, Any]:
    return {**shared, **line._asdict(), "recipient_key": address_key(line.recipient)}


def _size_of(row: dict[str, Any]) -> int:
    texts = "".join(_texts_of(row)).encode()
    # Each of these is in an index too.
    keys = row["username"].encode() + b"".join(filter(None, _keys_of(row)))
    return LINE_BYTES + len(texts) + 2 * len(keys)


def _shortened(record: Record) -> Record:
    """An address keeps its end, by which its domain is found."""
    sender, author = (
        address.encode()[-BRIEF_BYTES:].decode(errors="ignore")
        for address in (record.sender, record.author)
    )
    subject = record.subject.encode()[:BRIEF_BYTES].decode(errors="ignore")
    return record._replace(sender=sender, author=author, subject=subject, name="")


def _shared_columns(record: Record) -> dict[str, object]:
    sender_key, author_key = address_key(record.sender), address_key(record.author)
    return {
        "id": record.id,
        "time": record.time,
        "sender": record.sender,
        "author": record.author,
        "subject": record.subject,
        "identity": record.identity,
        "sender_key": sender_key,
        "author_key": author_key if author_key != sender_key else None,
        "subject_key": record.subject.casefold(),
        "name_key": record.name.casefold(),
    }
