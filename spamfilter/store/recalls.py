"""Each delivered copy that a recall has named, and how far that has got."""

import time
from collections.abc import Collection, Sequence
from enum import StrEnum
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, exists, or_, select

from spamfilter.learners.protocol import Label
from spamfilter.store.clock import Clock
from spamfilter.store.lessons import SPAM_AXIS, Origin
from spamfilter.store.tables import history, lessons, logins, messages, recalls, reports

_IDS_AT_ONCE = 500
# Both values are named, so that the index which begins with that column is used.
_SPAM_BY_PEOPLE = (
    lessons.c.is_proven.in_([False, True])
    & (lessons.c.source == Origin.PERSON)
    & (lessons.c.label == Label.SPAM)
)
_DUE_AT = (recalls.c.due, reports.c.alert_due, logins.c.alert_due)
_IS_ANY_DUE = select(or_(*(exists().where(column <= bindparam("now")) for column in _DUE_AT)))


class Stage(StrEnum):
    MOVING = "moving"
    MOVED = "moved"
    RETURNING = "returning"
    RETURNED = "returned"  # or called off
    KEPT = "kept"  # by its user, who has moved it back or called it good
    LEFT = "left"  # there was nothing to move


class Recall(NamedTuple):
    id: str
    username: str
    time: float  # of the message
    identity: bytes | None
    action: int
    is_automatic: bool
    stage: Stage
    changed: float
    places: Sequence[Sequence[str]] = ()  # the mailbox and the folder that each file was taken from
    remark: str = ""
    due: float | None = None  # when it is next tried
    tries: int = 0

    @property
    def is_waiting(self) -> bool:
        return self.stage in (Stage.MOVING, Stage.RETURNING)


class Word(NamedTuple):
    """What a person has said of a message."""

    identity: bytes
    username: str
    label: Label


def save_recall(connection: Connection, recall: Recall) -> None:
    connection.execute(recalls.delete().where(_is(recall)))
    connection.execute(recalls.insert(), recall._asdict())


def advance(connection: Connection, recall: Recall, **changes: Any) -> Recall | None:
    """None if another process has taken it to another stage meanwhile."""
    changes |= {"changed": time.time()} if "stage" in changes else {}
    unchanged = recalls.update().where(_is(recall) & (recalls.c.stage == recall.stage))
    is_done = connection.execute(unchanged.values(changes)).rowcount
    return recall._replace(**changes) if is_done else None


def find_recalls(connection: Connection, scan_ids: Collection[str]) -> list[Recall]:
    ids = sorted({*scan_ids})
    runs = (ids[start : start + _IDS_AT_ONCE] for start in range(0, len(ids), _IDS_AT_ONCE))
    return [recall for run in runs for recall in _find(connection, recalls.c.id.in_(run))]


def find_ordered_by(connection: Connection, action: int) -> list[Recall]:
    return _find(connection, recalls.c.action == action)


def find_waiting(connection: Connection, due_by: float | None = None) -> list[Recall]:
    due = recalls.c.due
    return _find(connection, due.is_not(None) if due_by is None else due <= due_by)


def is_any_due(connection: Connection) -> bool:
    """A move, or an alert of a report or a login. In one query, since it is asked each second."""
    return bool(connection.scalar(_IS_ANY_DUE, {"now": time.time()}))


def is_own_move(
    connection: Connection, user: str, identity: bytes, label: Label, seen_at: float
) -> bool:
    """Whether a move into Junk, or out of it, was a recall's. Notes a user's rescue."""
    is_own = False
    theirs = (recalls.c.identity == identity) & (recalls.c.username == user)
    for recall in _find(connection, theirs):
        if not recall.places or recall.stage is Stage.KEPT:
            continue
        ours = Label.SPAM if recall.stage in (Stage.MOVING, Stage.MOVED) else Label.HAM
        if label is ours or recall.is_waiting or seen_at <= recall.changed:
            is_own = True
        elif label is Label.HAM:
            advance(connection, recall, stage=Stage.KEPT, remark="")
        else:
            advance(connection, recall, places=[])
    return is_own


def latest_correction(connection: Connection) -> float:
    """When a person last called a message spam."""
    query = select(lessons.c.time).where(_SPAM_BY_PEOPLE).order_by(lessons.c.time.desc())
    return connection.scalar(query.limit(1)) or 0.0


def find_corrected(connection: Connection, since: float) -> list[str]:
    """The IDs of the messages in the history that people have called spam since then."""
    taught = select(messages.c.identity).join(lessons)
    taught = taught.where(_SPAM_BY_PEOPLE & (lessons.c.time >= since))
    query = select(history.c.id).where(history.c.identity.in_(taught)).distinct()
    return [*connection.scalars(query)]


def read_words(connection: Connection, identities: Collection[bytes | None]) -> list[Word]:
    known = sorted({*filter(None, identities)})
    query = select(messages.c.identity, lessons.c.username, lessons.c.label).join(lessons)
    query = query.where((lessons.c.axis == SPAM_AXIS) & (lessons.c.source == Origin.PERSON))
    return [
        Word(identity, username, Label(label))
        for start in range(0, len(known), _IDS_AT_ONCE)
        for identity, username, label in connection.execute(
            query.where(messages.c.identity.in_(known[start : start + _IDS_AT_ONCE]))
        )
    ]


def expire(connection: Connection, clock: Clock, seconds: float) -> None:
    connection.execute(recalls.delete().where(clock.is_older(recalls.c.changed, seconds)))


def _find(connection: Connection, condition: ColumnElement[bool]) -> list[Recall]:
    rows = connection.execute(select(recalls).where(condition).order_by(*recalls.primary_key))
    return [Recall(*row)._replace(stage=Stage(row.stage)) for row in rows]


def _is(recall: Recall) -> ColumnElement[bool]:
    return (recalls.c.id == recall.id) & (recalls.c.username == recall.username)
