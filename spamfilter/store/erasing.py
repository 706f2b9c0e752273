"""Removes what is kept about one person, apart from their lessons."""

from collections import Counter
from collections.abc import Callable

from sqlalchemy import Column, ColumnElement, Connection, select

from spamfilter.store import tables
from spamfilter.store.database import Subject, record_change
from spamfilter.store.history import State
from spamfilter.store.tables import held, history, scans
from spamfilter.store.user_lessons import note_change

IsTheirs = Callable[[str], bool]  # of a login or an address

_BY_USER = {
    "list entries": tables.list_entries,
    "thresholds": tables.chosen_thresholds,
    "correspondents": tables.correspondents,
    "sent messages": tables.sent_ids,
}


def erase_choices(connection: Connection, is_theirs: IsTheirs) -> Counter[str]:
    """Returns how much of each kind there was."""
    erased: Counter[str] = Counter()
    for kind, table in _BY_USER.items():
        names = _names(connection, table.c.username, is_theirs)
        erased[kind] = connection.execute(
            table.delete().where(table.c.username.in_(names))
        ).rowcount
    names = _names(connection, tables.users.c.username, is_theirs)
    note_change(connection, names, record_change(connection, Subject.LISTS))
    return erased


def erase_mail(connection: Connection, is_theirs: IsTheirs) -> Counter[str]:
    """Mail to them, and from them to the outside. What another user got too stays theirs."""
    columns, is_outgoing = history.c, history.c.username == ""
    theirs: ColumnElement[bool] = columns.username.in_(
        _names(connection, columns.username, is_theirs)
    )
    # While the site's domains are not set, all mail of those who log in counts as outgoing.
    for party in (columns.sender, columns.recipient):
        named = connection.scalars(select(party).where(is_outgoing).distinct())
        theirs |= is_outgoing & party.in_([*filter(is_theirs, named)])
    lines = connection.execute(
        history.delete().where(theirs).returning(columns.id, columns.time, columns.state)
    ).all()
    for scan_id, time in {(it.id, it.time) for it in lines}:
        is_needed = select(columns.id).where(columns.id == scan_id).exists()
        its = (scans.c.time == time) & (scans.c.id == scan_id)
        connection.execute(scans.delete().where(its & ~is_needed))
    were_held = {it.id for it in lines if it.state == State.HELD}
    for scan_id in {it.id for it in lines if it.state}:
        _keep_for_others(connection, scan_id)
    return Counter({"lines of history": len(lines), "held messages": len(were_held)})


def _keep_for_others(connection: Connection, scan_id: str) -> None:
    its = held.c.id == scan_id
    if not (envelope := connection.scalar(select(held.c.envelope).where(its))):
        return
    waiting = (history.c.id == scan_id) & (history.c.state == State.HELD)
    others = set(connection.scalars(select(history.c.recipient).where(waiting)))
    envelope["recipients"] = {it: envelope["recipients"][it] for it in others}
    change = held.update().values(envelope=envelope) if others else held.delete()
    connection.execute(change.where(its))


def _names(connection: Connection, column: Column[str], is_theirs: IsTheirs) -> list[str]:
    return [it for it in connection.scalars(select(column).distinct()) if is_theirs(it)]
