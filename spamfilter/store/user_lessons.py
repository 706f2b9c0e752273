"""Lessons, by the user who gave them."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple

from sqlalchemy import Connection, Select, bindparam, func, select

from spamfilter.config.aliases import ADMINISTRATOR
from spamfilter.engine.corrections import MAX_LESSONS, pack_overlay
from spamfilter.features.fingerprint import Fingerprint
from spamfilter.learners.protocol import Label
from spamfilter.learners.sharing import MIN_CONTRARY_LESSONS, Reach, is_credible
from spamfilter.mail.parse import parse_header
from spamfilter.store.lessons import SPAM_AXIS, Lesson, Origin, Via
from spamfilter.store.tables import lessons, messages, users

_ON_AXIS = lessons.c.axis == SPAM_AXIS
_OF_USERS = _ON_AXIS & lessons.c.username.in_(bindparam("names", expanding=True))
_OF_USER = _ON_AXIS & (lessons.c.username == bindparam("user"))
_OF_CLASS = _OF_USER & (lessons.c.label == bindparam("label"))
_NUMBERS = select(lessons.c.message_id)
_BY_PERSON = (lessons.c.source == Origin.PERSON).desc()
_LATEST = lessons.c.time.desc()
_SHARED = _NUMBERS.where(_OF_USER & lessons.c.reach.in_(bindparam("reaches", expanding=True)))
_SURPLUS = _NUMBERS.where(_OF_CLASS).offset(bindparam("kept"))
_ALL_BUT_DEAREST = _SURPLUS.order_by(_BY_PERSON, _LATEST)
_OF_REACH_BUT_LATEST = _SURPLUS.where(lessons.c.reach == bindparam("reach")).order_by(_LATEST)
_COUNT = select(func.count()).where(_OF_CLASS)
_CONTRARY = _COUNT.where(lessons.c.is_contrary & (lessons.c.source != Origin.AUTOMATIC))
_BY_OTHERS = select(lessons.c.fingerprint).where(
    _ON_AXIS
    & (lessons.c.author == bindparam("author"))
    & (lessons.c.label == bindparam("label"))
    & (lessons.c.username != bindparam("user"))
    & (lessons.c.source != Origin.AUTOMATIC)
)
_ONE_BY_OTHERS = _BY_OTHERS.limit(1)
_IS_SHARED, _IS_CORRECTION = lessons.c.reach != Reach.PERSONAL, lessons.c.source == Origin.PERSON
_SHARED_BY_OTHERS = _ONE_BY_OTHERS.where(_IS_SHARED)
_SAID_BY_OTHERS = _ONE_BY_OTHERS.where(_IS_SHARED | _IS_CORRECTION)
_CORRECTIONS_BY_OTHERS = (
    _BY_OTHERS.where(_IS_CORRECTION & lessons.c.fingerprint.is_not(None))
    .order_by(_LATEST)
    .limit(MAX_LESSONS)
)
_TEXT_BYTES = select(func.sum(func.length(messages.c.text))).join(lessons).where(_OF_USER)
_OVERLAY = (
    select(lessons.c.label, lessons.c.fingerprint)
    .where(_OF_USERS & lessons.c.fingerprint.is_not(None))
    .order_by(_BY_PERSON, _LATEST)
    .limit(MAX_LESSONS)
)


class LessonSummary(NamedTuple):
    """A lesson, for a person to read."""

    time: float
    label: Label
    source: Origin
    via: Via
    reach: Reach
    author: str
    subject: str | None  # None if the text was not kept


class LessonCount(NamedTuple):
    user: str
    label: Label
    reach: Reach
    lessons: int
    latest: float


def note_change(connection: Connection, changed: Iterable[str], revision: int) -> None:
    for name in set(changed) - {ADMINISTRATOR}:
        connection.execute(users.delete().where(users.c.username == name))
        connection.execute(users.insert(), {"username": name, "revision": revision})


def read_revisions(connection: Connection) -> dict[str, int]:
    """For each name that has given lessons, when those last changed."""
    return {row.username: row.revision for row in connection.execute(select(users))}


def find_changed(connection: Connection, after: int) -> set[str]:
    return set(connection.scalars(select(users.c.username).where(users.c.revision > after)))


def read_overlay(connection: Connection, names: Collection[str]) -> bytes:
    rows = connection.execute(_OVERLAY, {"names": list(names)})
    return pack_overlay((Label(label), fingerprint) for label, fingerprint in rows)


class Others:
    """What others than one user have said of an author."""

    def __init__(self, connection: Connection, author: str, user: str) -> None:
        self._connection = connection
        self._given = {"author": author, "user": user}

    def call_spam(self) -> bool:
        return bool(self._find(_ONE_BY_OTHERS, Label.SPAM))

    def call_good(self, *, is_bulk: bool) -> bool:
        """Only a mailing is a matter of taste, which one rescue shows."""
        return bool(self._find(_SAID_BY_OTHERS if is_bulk else _SHARED_BY_OTHERS, Label.HAM))

    def have_kept(self) -> bool:
        return bool(self._find(_ONE_BY_OTHERS, Label.HAM))

    def rescues(self) -> bytes:
        """As an overlay."""
        fingerprints = self._find(_CORRECTIONS_BY_OTHERS, Label.HAM)
        return pack_overlay((Label.HAM, fingerprint) for fingerprint in fingerprints)

    def _find(self, query: Select[Any], label: Label) -> list[Any]:
        given = self._given | {"label": label}
        return [*self._connection.scalars(query, given)] if given["author"] else []


def read_text_bytes(connection: Connection, user: str) -> int:
    """The room that the texts of a user's lessons take."""
    return int(connection.scalar(_TEXT_BYTES, {"user": user}) or 0)


def is_believed(connection: Connection, user: str) -> bool:
    for given in ({"user": user, "label": label} for label in Label):
        contrary = connection.execute(_CONTRARY, given).scalar_one()
        if contrary and not is_credible(contrary, connection.execute(_COUNT, given).scalar_one()):
            return False
    return True


def find_disbelieved(connection: Connection, names: Collection[str]) -> set[str]:
    """As `is_believed`, for many at once. Few have contradicted the site often enough."""
    query = select(lessons.c.username).where(lessons.c.is_contrary).group_by(lessons.c.username)
    query = query.having(func.count() >= MIN_CONTRARY_LESSONS)
    suspects = (name for name in connection.scalars(query).all() if name in names) if names else ()
    return {name for name in suspects if not is_believed(connection, name)}


def find_junked_mailings(connection: Connection, author: str) -> list[tuple[int, str]]:
    """The doubtful spam lessons on an author's bulk mail: each one's message and user."""
    if not author:
        return []
    theirs = _ON_AXIS & (lessons.c.author == author) & (lessons.c.label == Label.SPAM)
    theirs &= (lessons.c.reach == Reach.DOUBTFUL) & lessons.c.fingerprint.is_not(None)
    rows = connection.execute(
        select(*lessons.c["message_id", "username", "fingerprint"]).where(theirs)
    )
    return [
        (number, user) for number, user, packed in rows if Fingerprint.from_bytes(packed).is_bulk
    ]


def find_shared(connection: Connection, user: str, reaches: Collection[Reach]) -> list[int]:
    return list(connection.scalars(_SHARED, {"user": user, "reaches": list(reaches)}))


def find_older(connection: Connection, user: str, label: Label, kept: int) -> list[int]:
    """A person's lessons go last."""
    given = {"user": user, "label": label, "kept": kept}
    has_surplus = connection.execute(_COUNT, given).scalar_one() > kept
    return list(connection.scalars(_ALL_BUT_DEAREST, given)) if has_surplus else []


def find_older_of_reach(connection: Connection, lesson: Lesson, kept: int) -> list[int]:
    """Of those with this lesson's user, label and reach."""
    given = {"user": lesson.user, "label": lesson.label, "reach": lesson.reach, "kept": kept}
    return list(connection.scalars(_OF_REACH_BUT_LATEST, given))


def find_since(
    connection: Connection, names: Collection[str], since: float
) -> list[tuple[int, str]]:
    """Each lesson's message and user."""
    query = select(lessons.c.message_id, lessons.c.username).where(
        _OF_USERS & (lessons.c.time >= since)
    )
    return [(number, name) for number, name in connection.execute(query, {"names": list(names)})]


def make_personal(connection: Connection, number: int, user: str) -> None:
    mine = _ON_AXIS & (lessons.c.message_id == number) & (lessons.c.username == user)
    connection.execute(lessons.update().where(mine).values(reach=Reach.PERSONAL))


def read_shown(
    connection: Connection, names: Collection[str], since: float
) -> Iterator[LessonSummary]:
    query = select(lessons, messages.c.text).join(messages).order_by(lessons.c.time)
    query = query.where(_OF_USERS & (lessons.c.time >= since))
    for row in connection.execute(query, {"names": list(names)}):
        mail = None
        with suppress(zlib.error):  # `db check` names it
            mail = parse_header(zlib.decompress(row.text), delivered=True) if row.text else None
        kind = Label(row.label), Origin(row.source), Via(row.via), Reach(row.reach)
        yield LessonSummary(row.time, *kind, row.author, mail.subject if mail else None)


def count_by_user(connection: Connection) -> list[LessonCount]:
    groups = lessons.c.username, lessons.c.label, lessons.c.reach
    query = select(*groups, func.count(), func.max(lessons.c.time)).group_by(*groups)
    rows = connection.execute(query.where(_ON_AXIS & (lessons.c.username != ADMINISTRATOR)))
    return [
        LessonCount(user, Label(label), Reach(reach), *rest) for user, label, reach, *rest in rows
    ]


def latest_from_junk(connection: Connection) -> float | None:
    from_junk = lessons.c.via.in_([Via.MOVE, Via.SYNC]) & (lessons.c.label == Label.SPAM)
    from_junk &= _ON_AXIS
    latest: float | None = connection.scalar(select(func.max(lessons.c.time)).where(from_junk))
    return latest


def has_synced_ham(connection: Connection, count: int) -> bool:
    """Whether the site's model has taken that much from mailboxes."""
    taken = (lessons.c.via == Via.SYNC) & (lessons.c.reach == Reach.FULL)
    query = _NUMBERS.where(taken & _ON_AXIS & (lessons.c.label == Label.HAM))
    return connection.execute(query.offset(count - 1).limit(1)).first() is not None
