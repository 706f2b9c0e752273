"""Whom each user has written to, and the Message-IDs of what they wrote."""

import time
from collections.abc import Collection, Mapping

from sqlalchemy import BindParameter, Connection, Table, bindparam, false, select

from spamfilter.learners.protocol import Label
from spamfilter.sender.reputation import Correspondent, RouteVote, Vote
from spamfilter.store.database import Subject, record_change
from spamfilter.store.lessons import SPAM_AXIS, Origin
from spamfilter.store.tables import correspondents, lessons, sent_ids
from spamfilter.store.user_lessons import note_change

MAX_KEPT = 5_000  # of each, for one user; the latest stay
MAX_VOTES = 20_000

_NAMES: BindParameter[list[str]] = bindparam("names", expanding=True)
_CORRESPONDENTS = (
    select(*correspondents.c["address", "name", "messages"])
    .where(correspondents.c.username.in_(_NAMES))
    .order_by(correspondents.c.address)
)
_SENT_IDS = select(sent_ids.c.message_id).where(sent_ids.c.username.in_(_NAMES))
_LATEST = select().order_by(lessons.c.time.desc()).limit(MAX_VOTES)
_VOTES = _LATEST.add_columns(*lessons.c["username", "author", "label"]).where(
    lessons.c.axis == SPAM_AXIS
)
_ALL_VOTES = _VOTES.where(lessons.c.is_proven & (lessons.c.source == Origin.PERSON))
# Worded so that SQLite takes the index by user, and does not go through everyone's votes.
_VOTES_OF_USERS = _VOTES.where(
    lessons.c.username.in_(_NAMES),
    lessons.c.is_proven != false(),
    lessons.c.source == Origin.PERSON,
)
_ROUTE_VOTES = _LATEST.add_columns(*lessons.c["routes", "author", "label"]).where(
    lessons.c.username.in_(_NAMES) & (lessons.c.routes > "")
)


def add_sent(
    connection: Connection, user: str, message_id: str, names: Mapping[str, str], when: float
) -> bool:
    """`names` are by address. Returns whether the message was new."""
    known = (sent_ids.c.username == user) & (sent_ids.c.message_id == message_id)
    if message_id and connection.execute(select(sent_ids).where(known)).first():
        return False
    when = min(when, time.time())
    if message_id:
        connection.execute(
            sent_ids.insert(), {"username": user, "message_id": message_id, "time": when}
        )
    for address, name in names.items():
        theirs = (correspondents.c.username == user) & (correspondents.c.address == address)
        row = {"username": user, "address": address, "name": name, "messages": 1, "time": when}
        if old := connection.execute(select(correspondents).where(theirs)).first():
            row |= {
                "name": name or old.name,
                "messages": old.messages + 1,
                "time": max(when, old.time),
            }
            connection.execute(correspondents.delete().where(theirs))
        connection.execute(correspondents.insert(), row)
    return True


def remove_correspondent(connection: Connection, users: Collection[str], address: str) -> bool:
    theirs = correspondents.c.username.in_(users) & (correspondents.c.address == address)
    return bool(connection.execute(correspondents.delete().where(theirs)).rowcount)


def remove_sent_ids(connection: Connection, user: str, message_ids: Collection[str]) -> None:
    theirs = (sent_ids.c.username == user) & sent_ids.c.message_id.in_(message_ids)
    connection.execute(sent_ids.delete().where(theirs))


def publish(connection: Connection, users: Collection[str]) -> None:
    """After a change: drops the oldest, and lets the daemon know."""
    for user in users:
        for table in (correspondents, sent_ids):
            _trim(connection, table, user)
    note_change(connection, users, record_change(connection, Subject.CORRESPONDENTS))


def read_correspondents(connection: Connection, users: Collection[str]) -> list[Correspondent]:
    return [*map(Correspondent._make, connection.execute(_CORRESPONDENTS, {"names": [*users]}))]


def read_sent_ids(connection: Connection, users: Collection[str]) -> list[str]:
    return list(connection.scalars(_SENT_IDS, {"names": [*users]}))


def read_votes(connection: Connection, users: Collection[str] | None = None) -> list[Vote]:
    """Latest first."""
    if users is None:
        rows = connection.execute(_ALL_VOTES)
    else:
        rows = connection.execute(_VOTES_OF_USERS, {"names": [*users]})
    return [Vote(user, author, Label(label)) for user, author, label in rows if author]


def read_route_votes(connection: Connection, users: Collection[str]) -> list[RouteVote]:
    """Latest first."""
    rows = connection.execute(_ROUTE_VOTES, {"names": [*users]})
    return [RouteVote(routes.split(), author, Label(label)) for routes, author, label in rows]


def _trim(connection: Connection, table: Table, user: str) -> None:
    mine = table.c.username == user
    oldest_kept = select(table.c.time).where(mine).order_by(table.c.time.desc())
    if (limit := connection.scalar(oldest_kept.offset(MAX_KEPT - 1).limit(1))) is not None:
        connection.execute(table.delete().where(mine & (table.c.time < limit)))
