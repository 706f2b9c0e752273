"""The list entries that were made by command."""

import logging
import time
from collections.abc import Iterable

from sqlalchemy import ColumnElement, Connection, and_, bindparam, func, select

from spamfilter.rules.lists import Entry, Kind
from spamfilter.store.database import Subject, latest_change, record_change
from spamfilter.store.tables import list_edits, list_entries

EDITS_KEPT_REVISIONS = 2_000

IS_DAMAGED_ENTRY = list_entries.c.kind.not_in(Kind)
_DROP_EDITS = list_edits.delete().where(list_edits.c.revision <= bindparam("until"))

log = logging.getLogger(__name__)


def read_entries(connection: Connection) -> list[Entry]:
    for value in connection.scalars(select(list_entries.c.value).where(IS_DAMAGED_ENTRY)):
        log.warning("the list entry %r is damaged, and left out; run `spamfilter db check`", value)
    query = select(*list_entries.c["kind", "username", "value"])
    rows = connection.execute(query.where(~IS_DAMAGED_ENTRY))
    return [Entry(Kind(kind), user, value) for kind, user, value in rows]


def read_entries_like(connection: Connection, entries: Iterable[Entry]) -> set[Entry]:
    """Those of any kind for the same sender and recipient."""
    query = select(list_entries.c.kind).where(~IS_DAMAGED_ENTRY)
    return {
        Entry(Kind(kind), user, value)
        for user, value in {(entry.user, entry.value) for entry in entries}
        for kind in connection.scalars(query.filter_by(username=user, value=value))
    }


def read_edits(connection: Connection, after: int) -> dict[Entry, bool] | None:
    """Whether each entry that was edited after a revision is listed. None if that is not known."""
    is_too_old = after < latest_change(connection, Subject.LISTS) - EDITS_KEPT_REVISIONS
    if is_too_old or after < latest_change(connection, Subject.ENTRIES):
        return None
    query = select(list_edits).where(list_edits.c.revision > after).order_by(list_edits.c.revision)
    return {
        Entry(Kind(row.kind), row.username, row.value): row.is_listed
        for row in connection.execute(query)
    }


def note_other_change(connection: Connection) -> int:
    """After entries were removed in another way than by `remove_entry`. Returns the revision."""
    connection.execute(list_edits.delete())
    record_change(connection, Subject.ENTRIES)
    return record_change(connection, Subject.LISTS)


def count_entries(connection: Connection, user: str) -> int:
    query = select(func.count()).where(list_entries.c.username == user)
    return connection.execute(query).scalar_one()


def add_entry(connection: Connection, entry: Entry) -> bool:
    """Whether it was new."""
    if connection.execute(select(list_entries).where(_is(entry))).first():
        return False
    row = {"kind": entry.kind, "username": entry.user, "value": entry.value, "time": time.time()}
    connection.execute(list_entries.insert(), row)
    _note_edit(connection, entry, is_listed=True)
    return True


def remove_entry(connection: Connection, entry: Entry) -> bool:
    """Whether it was there."""
    if not connection.execute(list_entries.delete().where(_is(entry))).rowcount:
        return False
    _note_edit(connection, entry, is_listed=False)
    return True


def _note_edit(connection: Connection, entry: Entry, *, is_listed: bool) -> None:
    revision = record_change(connection, Subject.LISTS)
    row = {"kind": entry.kind, "username": entry.user, "value": entry.value}
    connection.execute(list_edits.insert(), row | {"revision": revision, "is_listed": is_listed})
    connection.execute(_DROP_EDITS, {"until": revision - EDITS_KEPT_REVISIONS})


def _is(entry: Entry) -> ColumnElement[bool]:
    columns = list_entries.c
    return and_(
        columns.kind == entry.kind, columns.username == entry.user, columns.value == entry.value
    )
