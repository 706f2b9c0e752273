"""Finds and takes out what is damaged in a store, and makes the rest agree again."""

import json
from contextlib import suppress
from typing import Any, NamedTuple

import zstandard
from sqlalchemy import Connection, Text, cast, func, select

from spamfilter.config.aliases import MAX_NAME_CHARS, Users
from spamfilter.errors import one_line, printable
from spamfilter.learners.protocol import Label
from spamfilter.mail.parse import parse_header
from spamfilter.store import damage, held, lessons, tables
from spamfilter.store.database import Subject, ensure_key, record_change
from spamfilter.store.history import Disposition, Line, Record, State, add_records
from spamfilter.store.list_entries import IS_DAMAGED_ENTRY, note_other_change
from spamfilter.store.models import remove_models
from spamfilter.store.packing import unpack_leading
from spamfilter.store.tables import history, scans
from spamfilter.store.user_lessons import note_change

_HISTORY = {
    "history", "scans", "footprints", "stretches", "tallies",
    "fingerprints", "campaign_keys", "search_terms",
}  # fmt: skip
# These are made again, or fill up again, by themselves.
_DERIVED = {"models", "snapshots", "steps", "standings", "changes", "users", "greylist", "habits"}
_NO_EVIDENCE = json.dumps(
    {"size": 0, "details": {"cause": "its details were lost to damage"}, "verdicts": []}
).encode()
_IS_DAMAGED_LINE = (
    history.c.action.not_in(Disposition)
    | history.c.state.not_in(State)
    | history.c.label.not_in(Label)
)


class Loss(NamedTuple):
    text: str
    is_history: bool = False  # which is less than an up-to-date backup is worth


def find_damaged_scans(connection: Connection) -> list[tuple[float, str]]:
    """The times and IDs of the messages in the history whose details are damaged or missing."""
    found = []
    for row in connection.execute(select(scans).execution_options(yield_per=damage.ROWS_AT_ONCE)):
        try:
            json.loads(row.evidence)["verdicts"], unpack_leading(row.features)
            if row.text:
                zstandard.decompress(row.text)
        except (*damage.DECODING_ERRORS, LookupError, TypeError, MemoryError):
            found.append((row.time, row.id))
    has_scan = select(scans.c.id).where(scans.c.time == history.c.time, scans.c.id == history.c.id)
    bare = select(history.c.time, history.c.id).where(~has_scan.exists()).distinct()
    return sorted([*found, *map(tuple, connection.execute(bare))])


def find_damaged_lines(connection: Connection) -> list[str]:
    """The IDs of their messages in the history."""
    return sorted(set(connection.scalars(select(history.c.id).where(_IS_DAMAGED_LINE))))


def find_damaged_entries(connection: Connection) -> list[str]:
    """Their names."""
    query = select(*tables.list_entries.c["value", "username"]).where(IS_DAMAGED_ENTRY)
    return [
        printable(f"{value} (of {user or 'the site'})") for value, user in connection.execute(query)
    ]


def find_garbled_envelopes(connection: Connection) -> list[str]:
    """The IDs of held mail."""
    found = []
    for scan_id, text in connection.execute(
        select(tables.held.c.id, cast(tables.held.c.envelope, Text))
    ):
        waiting = (history.c.id == scan_id) & (history.c.state == State.HELD)
        recipients = set(connection.scalars(select(history.c.recipient).where(waiting)))
        if (
            not (envelope := held.parse_envelope(text))
            or recipients - envelope["recipients"].keys()
        ):
            found.append(scan_id)
    return found


def mend_tables(connection: Connection, incomplete: list[str]) -> list[Loss]:
    """In a SQLite copy, which lacks rows of these tables."""
    if incomplete:
        remove_models(connection, but="")
        ensure_key(connection)
        for subject in Subject:
            revision = record_change(connection, subject)
        for table in (tables.lessons, tables.correspondents, tables.sent_ids):
            note_change(connection, connection.scalars(select(table.c.username)).all(), revision)
    is_garbled = func.json_valid(tables.models.c.summary) == 0
    connection.execute(tables.models.delete().where(is_garbled))  # which leaves it stale
    mend_envelopes(connection)
    return losses_of(incomplete)


def losses_of(incomplete: list[str]) -> list[Loss]:
    lost = (name for name in incomplete if name not in _DERIVED)
    return [Loss(f"some rows of the table `{name}`", name in _HISTORY) for name in lost]


def drop_damaged_lessons(connection: Connection, numbers: list[int]) -> list[Loss]:
    """That leaves each model stale, so it is built afresh when it is next used."""
    if not numbers:
        return []
    named = damage.name_lessons(connection, numbers)
    users = {user for number in numbers for user in lessons.drop_message(connection, number)}
    note_change(connection, users, record_change(connection, Subject.LESSONS))
    return [Loss(f"{len(numbers):,} of the taught messages: {named}")]


def drop_damaged_scans(connection: Connection, keys: list[tuple[float, str]]) -> list[Loss]:
    """What happened to each message stays in the history, and held mail can be released."""
    for time, scan_id in keys:
        connection.execute(history.update().where(history.c.id == scan_id).values(verdict=None))
        blank = {"evidence": _NO_EVIDENCE, "features": b"", "text": None}
        its_scan = scans.update().where(scans.c.time == time, scans.c.id == scan_id)
        if not connection.execute(its_scan.values(blank)).rowcount:
            connection.execute(scans.insert(), {"time": time, "id": scan_id, **blank})
    named = damage.listed([scan_id for _, scan_id in keys])
    return [Loss(f"the history's details of {named}", is_history=True)] * bool(keys)


def drop_damaged_entries(connection: Connection) -> list[Loss]:
    if not (names := find_damaged_entries(connection)):
        return []
    connection.execute(tables.list_entries.delete().where(IS_DAMAGED_ENTRY))
    note_other_change(connection)
    return [Loss(f"the list entries {damage.listed(names)}")]


def drop_damaged_lines(connection: Connection, users: Users) -> list[Loss]:
    """Those of held mail are written again."""
    if not (scan_ids := find_damaged_lines(connection)):
        return []
    connection.execute(history.delete().where(_IS_DAMAGED_LINE))
    lost = Loss(f"the history's lines of {damage.listed(scan_ids)}", is_history=True)
    return [lost, *mend_quarantine(connection, users)]


def mend_quarantine(connection: Connection, users: Users) -> list[Loss]:
    """For whom mail is held stands in the history, and can be told from its envelope again."""
    for scan_id, time in connection.execute(select(*tables.held.c["id", "time"])).all():
        listed = set(connection.scalars(select(history.c.recipient).where(history.c.id == scan_id)))
        message = held.read_held(connection, scan_id)
        if message and (unlisted := message.envelope["recipients"].keys() - listed):
            lines = [
                Line(recipient, users.name_of(recipient), Disposition.QUARANTINE, State.HELD)
                for recipient in sorted(unlisted)
            ]
            _list_again(connection, scan_id, time, message, lines)
    is_listed = select(history.c.id).where(history.c.id == scans.c.id).exists()
    connection.execute(scans.delete().where(~is_listed))  # or no erasure would find its text
    gone = held.find_mismatched(connection)
    for scan_id in gone:
        held.settle(connection, scan_id, held.find_unclaimed(connection, scan_id), State.DELETED)
    return [Loss(f"the held mail {damage.listed(gone)}")] * bool(gone)


def mend_envelopes(connection: Connection) -> None:
    """The history has the addresses of held mail too, without their parameters."""
    for scan_id in find_garbled_envelopes(connection):
        its_lines = select(history).where(history.c.id == scan_id, history.c.state == State.HELD)
        lines = connection.execute(its_lines).all()
        envelope: dict[str, Any] = {
            "sender": [lines[0].sender if lines else ""],
            "recipients": {line.recipient: [line.recipient] for line in lines},
        }
        with suppress(held.DamagedEnvelope):
            if kept := held.read_held(connection, scan_id):  # it only lacks a recipient
                recipients = envelope["recipients"] | kept.envelope["recipients"]
                envelope = kept.envelope | {"recipients": recipients}
        its_row = tables.held.update().where(tables.held.c.id == scan_id)
        connection.execute(its_row.values(envelope=envelope))


def _list_again(
    connection: Connection, scan_id: str, time: float, message: held.Held, lines: list[Line]
) -> None:
    mail = parse_header(message.content)
    named = (
        message.envelope["sender"][0],
        "".join(author.address for author in mail.authors[:1]),
        mail.subject,
    )
    sender, author, subject = (one_line(text[:MAX_NAME_CHARS]) for text in named)
    evidence = connection.scalar(
        select(scans.c.evidence).where(scans.c.time == time, scans.c.id == scan_id)
    )
    record = Record(
        scan_id, time, sender, author, subject, None, lines, [], evidence or _NO_EVIDENCE, b"", None
    )
    add_records(connection, [record], held_lines=True)
