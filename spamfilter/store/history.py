"""Writes what happened to each message, and removes it in time."""

from collections.abc import Collection, Sequence
from enum import StrEnum
from functools import cache, lru_cache
from typing import NamedTuple

import zstandard
from sqlalchemy import Connection, Insert, select

from spamfilter.addresses import forms_of
from spamfilter.errors import UserError
from spamfilter.store.database import upsert
from spamfilter.store.tables import history, scans

ROWS_EXPIRED_AT_ONCE = 2_000  # so that other writers do not wait for long

_ADD_LINES = history.insert()


class Fate(StrEnum):
    """The verdict's action, unless something else came of the message. The mildest is first."""

    DELIVER = "deliver"
    TAG = "tag"
    QUARANTINE = "quarantine"
    REJECT = "reject"
    DEFER = "defer"


SEVERITY: dict[str, int] = {fate: number for number, fate in enumerate(Fate)}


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
    action: str  # a `Fate`
    state: str | None
    label: str | None = None
    score: float | None = None
    verdict: int | None = None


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


class Scan(NamedTuple):
    evidence: bytes
    features: bytes
    text: bytes | None


def add_records(connection: Connection, records: Sequence[Record], *, held_lines: bool) -> None:
    """The lines of held mail are written with the message, and the others later."""
    compress = zstandard.ZstdCompressor(level=1).compress
    connection.execute(
        _add_scans(connection.dialect.name),
        [
            {
                "time": it.time,
                "id": it.id,
                "evidence": it.evidence,
                "features": it.features,
                "text": compress(it.text) if it.text else None,
            }
            for it in records
        ],
    )
    rows = []
    for record in records:
        shared = _shared_columns(record)
        rows += [
            {**shared, **line._asdict(), "recipient_key": address_key(line.recipient)}
            for line in record.lines
            if (line.state == State.HELD) == held_lines
        ]
    if rows:
        connection.execute(_ADD_LINES, rows)


def read_scan(connection: Connection, scan_id: str, time: float) -> Scan:
    its = (scans.c.time == time) & (scans.c.id == scan_id)
    row = connection.execute(select(scans).where(its)).one()
    try:
        return Scan(row.evidence, row.features, row.text and zstandard.decompress(row.text))
    except zstandard.ZstdError as error:
        raise UserError(f"{scan_id}: its text in the history is damaged") from error


def mark_announced(connection: Connection, numbers: Collection[int]) -> None:
    for number in numbers:
        connection.execute(
            history.update().where(history.c.number == number).values(is_announced=True)
        )


def expire(connection: Connection, before: float, held_before: float) -> bool:
    """Removes the oldest. Mail that was held has a time of its own. Returns whether more is due."""
    was_held = history.c.state.in_([State.RELEASED, State.DELETED, State.EXPIRED])
    is_plain = history.c.state.is_(None) | (history.c.state == State.OBSERVED)
    may_go = is_plain | (was_held & (history.c.time < held_before))
    due = select(history.c.time).where((history.c.time < before) & may_go)
    last = connection.scalar(due.order_by(history.c.time).offset(ROWS_EXPIRED_AT_ONCE).limit(1))
    until = before if last is None else last
    connection.execute(history.delete().where((history.c.time <= until) & may_go))
    is_needed = select(history.c.id).where(history.c.id == scans.c.id).exists()
    connection.execute(scans.delete().where((scans.c.time <= until) & ~is_needed))
    return last is not None


@lru_cache(maxsize=1_000)
def address_key(address: str) -> bytes:
    """Such as `org.example.@ann`, so that all in a domain lie together."""
    forms = forms_of(address)
    local, _, domain = forms[1].rpartition("@") if forms else (address.lower(), "", "")
    return f"{'.'.join(reversed(domain.split('.')))}.@{local}".encode(errors="replace")


@cache
def _add_scans(dialect: str) -> Insert:
    insert = upsert(dialect, scans)
    return insert.on_conflict_do_update(
        scans.primary_key, set_={"evidence": insert.excluded.evidence}
    )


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
    }
