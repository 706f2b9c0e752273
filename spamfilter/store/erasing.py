"""Removes what is kept about one person, apart from their lessons."""

import shutil
import time
from collections import Counter
from collections.abc import Callable

from sqlalchemy import Column, ColumnElement, Connection, select

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.errors import UserError
from spamfilter.learners.protocol import Label
from spamfilter.store import tables
from spamfilter.store.backend import LOCK_WAIT_SECONDS, SHORT_WAIT_SECONDS
from spamfilter.store.database import Subject, record_change
from spamfilter.store.held import read_held
from spamfilter.store.history import State
from spamfilter.store.lessons import SPAM_AXIS, Origin, remove_message_if_unused
from spamfilter.store.list_entries import note_other_change
from spamfilter.store.memory import count_lessons, editing
from spamfilter.store.sqlite import SqliteFile
from spamfilter.store.tables import held, history, lessons, messages, scans, submissions
from spamfilter.store.user_lessons import note_change

IsTheirs = Callable[[str], bool]  # of a login or an address

_BY_USER = {
    "list entries": tables.list_entries,
    "thresholds": tables.chosen_thresholds,
    "correspondents": tables.correspondents,
    "sent messages": tables.sent_ids,
    "reports": tables.reports,
    "recalled copies": tables.recalls,
    "habits": tables.habits,
    "breaches": tables.logins,
}


def erase_choices(connection: Connection, is_theirs: IsTheirs) -> Counter[str]:
    """Returns how much of each kind there was."""
    erased: Counter[str] = Counter()
    _erase_from_memory(connection, is_theirs)
    for kind, table in _BY_USER.items():
        names = _names(connection, table.c.username, is_theirs)
        erased[kind] = connection.execute(
            table.delete().where(table.c.username.in_(names))
        ).rowcount
    names = _names(connection, tables.users.c.username, is_theirs)
    note_change(connection, names, note_other_change(connection))
    return erased


def erase_taught(
    connection: Connection, is_theirs: IsTheirs, named: set[int], unnoted: set[int]
) -> Counter[str]:
    """The text of their mail, whoever taught it, unless another user has it. Returns the counts.

    `named` are the messages whose text names them, and `unnoted` those that have no recipient
    noted: if such a one was learned automatically, it could be anyone's.
    """
    their_lines = _their_lines(connection, is_theirs)
    their_lessons = lessons.c.username.in_(_names(connection, lessons.c.username, is_theirs))
    by_site = lessons.c.username == ADMINISTRATOR

    def in_history(lines: ColumnElement[bool]) -> set[int]:
        same = messages.c.identity == history.c.identity
        return set(connection.scalars(select(messages.c.id).join(history, same).where(lines)))

    def taught(given: ColumnElement[bool]) -> set[int]:
        return set(connection.scalars(select(lessons.c.message_id).where(given)))

    others = in_history(~their_lines) | taught(~their_lessons & ~by_site)
    theirs = (named | in_history(their_lines) | taught(their_lessons)) - others
    unknown = (unnoted & taught(by_site & (lessons.c.source == Origin.AUTOMATIC))) - others
    emptied, axes = 0, list[str]()
    for number in theirs | unknown:
        with_text = (messages.c.id == number) & messages.c.text.is_not(None)
        emptied += connection.execute(messages.update().where(with_text).values(text=None)).rowcount
    for number in theirs:
        # The hashes of spam say nothing private, and go on guarding everyone else.
        its = by_site & (lessons.c.message_id == number)
        is_spam = (lessons.c.axis == SPAM_AXIS) & (lessons.c.label == Label.SPAM)
        axes += connection.scalars(lessons.delete().where(its & ~is_spam).returning(lessons.c.axis))
        connection.execute(lessons.update().where(its).values(author="", is_proven=False))
        connection.execute(messages.update().where(messages.c.id == number).values(facts={}))
        remove_message_if_unused(connection, number)
    with editing(connection) as memory:
        count_lessons(connection, memory, dict.fromkeys(theirs))
    if theirs or emptied:
        record_change(connection, Subject.LESSONS)  # so the model is built afresh
    if set(axes) - {SPAM_AXIS} or emptied:
        record_change(connection, Subject.CATEGORIES)
    return Counter({"taught texts": emptied, "lessons of the site": len(axes)})


def erase_mail(connection: Connection, is_theirs: IsTheirs) -> Counter[str]:
    """Mail to them, and from them to the outside. What another user got too stays theirs."""
    columns, theirs = history.c, _their_lines(connection, is_theirs)
    lines = connection.execute(
        history.delete().where(theirs).returning(columns.id, columns.time, columns.state)
    ).all()
    for scan_id, moment in {(line.id, line.time) for line in lines}:
        is_needed = select(columns.id).where(columns.id == scan_id).exists()
        its = (scans.c.time == moment) & (scans.c.id == scan_id)
        connection.execute(scans.delete().where(its & ~is_needed))
    were_held = {line.id for line in lines if line.state == State.HELD}
    for scan_id in {line.id for line in lines if line.state}:
        _keep_for_others(connection, scan_id)
    # Last, since they tell whose held mail it is.
    counted = connection.execute(submissions.delete().where(_has_sent(connection, is_theirs)))
    return Counter(
        {
            "lines of history": len(lines),
            "held messages": len(were_held),
            "counted messages": counted.rowcount,
        }
    )


def wipe_file(backend: SqliteFile) -> None:
    """SQLite overwrites what it deletes, but not the log, nor rows that it had moved before."""
    if not backend.file.exists():
        return
    try:
        # Once for the new copy, and once for the log.
        if shutil.disk_usage(backend.file.parent).free < 2 * backend.file.stat().st_size:
            raise backend.fault("the disk has no room for two more copies of the file")
        with backend.naming_faults(), backend.engine.connect() as connection:
            connection.exec_driver_sql("VACUUM")
            # In short tries, since writers have to wait for each.
            connection.exec_driver_sql(f"PRAGMA busy_timeout = {SHORT_WAIT_SECONDS * 1000}")
            deadline = time.monotonic() + LOCK_WAIT_SECONDS
            while connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)").scalar():
                if time.monotonic() > deadline:
                    raise backend.fault("another program is still reading it")
                time.sleep(0.1)  # it does not wait for a checkpoint of the daemon's
    except UserError as error:
        raise UserError(f"{error}; the data is deleted, but erase again to wipe it") from error


def _erase_from_memory(connection: Connection, is_theirs: IsTheirs) -> None:
    """What they sent. The rest of it is hashes that are tied to no user, or follows the lessons."""
    sent = tables.sent_ids.c
    theirs = sent.username.in_(_names(connection, sent.username, is_theirs))
    with editing(connection) as memory:
        if sent_ids := connection.scalars(select(sent.message_id).where(theirs)).all():
            memory.remove(map(memory.sent_key, sent_ids))
            memory.forget_departures()


def _their_lines(connection: Connection, is_theirs: IsTheirs) -> ColumnElement[bool]:
    columns, is_outgoing = history.c, history.c.username == ""
    theirs: ColumnElement[bool] = columns.username.in_(
        _names(connection, columns.username, is_theirs)
    )
    # While the site's domains are not set, all mail of those who log in counts as outgoing.
    for party in (columns.sender, columns.recipient):
        named = connection.scalars(select(party).where(is_outgoing).distinct())
        theirs |= is_outgoing & party.in_([*filter(is_theirs, named)])
    # A login's mail may have any sender.
    by_login = columns.id.in_(select(submissions.c.id).where(_has_sent(connection, is_theirs)))
    return theirs | (is_outgoing & by_login)


def _has_sent(connection: Connection, is_theirs: IsTheirs) -> ColumnElement[bool]:
    return submissions.c.username.in_(_names(connection, submissions.c.username, is_theirs))


def _keep_for_others(connection: Connection, scan_id: str) -> None:
    its = held.c.id == scan_id
    if not (message := read_held(connection, scan_id)):
        return
    envelope = message.envelope
    waiting = (history.c.id == scan_id) & (history.c.state == State.HELD)
    others = set(connection.scalars(select(history.c.recipient).where(waiting)))
    envelope["recipients"] = {recipient: envelope["recipients"][recipient] for recipient in others}
    change = held.update().values(envelope=envelope) if others else held.delete()
    connection.execute(change.where(its))


def _names(connection: Connection, column: Column[str], is_theirs: IsTheirs) -> list[str]:
    return [name for name in connection.scalars(select(column).distinct()) if is_theirs(name)]
