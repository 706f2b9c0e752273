"""Taught messages and their lessons: the truth from which every model is derived."""

import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import Connection, bindparam, select

from spamfilter.features.likeness import Likeness
from spamfilter.learners.course import Taught
from spamfilter.learners.precedents import MAX_PRECEDENTS, Precedent
from spamfilter.learners.protocol import Label
from spamfilter.store.packing import pack_features, unpack_features
from spamfilter.store.tables import lessons, messages

SPAM_AXIS = "spam"
ADMINISTRATOR = ""  # in place of a user

_ON_AXIS = (lessons.c.message_id == bindparam("number")) & (lessons.c.axis == SPAM_AXIS)
_BY_USER = _ON_AXIS & (lessons.c.username == bindparam("user"))
# Built once, since that takes longer than running them.
_FIND = select(messages.c.id).where(messages.c.identity == bindparam("identity"))
_TAUGHT = select(messages.c.features, messages.c.rules).where(messages.c.id == bindparam("number"))
_LESSONS = select(lessons).where(_ON_AXIS)
_ADD_MESSAGE = messages.insert()
_ADD_LESSON = lessons.insert()


class Origin(StrEnum):
    PERSON = "person"
    IMPORT = "import"
    AUTOMATIC = "automatic"


class Lesson(NamedTuple):
    label: Label
    origin: Origin
    user: str = ADMINISTRATOR
    time: float = 0.0


@dataclass(frozen=True)
class Material:
    """What is kept of a taught message."""

    identity: bytes
    taught: Taught
    likeness: Likeness
    facts: dict[str, str]
    text: bytes | None


def deciding(given: Iterable[Lesson]) -> Lesson | None:
    """The latest lesson decides, but anything that people taught outranks automation."""
    ranked = sorted(given, key=lambda it: (it.origin is not Origin.AUTOMATIC, it.time, it.label))
    return ranked[-1] if ranked else None


def replaces(lesson: Lesson, earlier: Lesson) -> bool:
    """Of two lessons on one message by the same user."""
    is_automatic = lesson.origin is Origin.AUTOMATIC
    if is_automatic != (earlier.origin is Origin.AUTOMATIC):
        return not is_automatic
    is_confirmed = lesson.origin is Origin.PERSON and earlier.origin is Origin.IMPORT
    return is_confirmed or lesson.label is not earlier.label


def find_message(connection: Connection, identity: bytes) -> int | None:
    number: int | None = connection.scalar(_FIND, {"identity": identity})
    return number


def find_automatic(connection: Connection, label: Label) -> list[int]:
    """The messages that have no other lesson, latest first."""
    others = select(lessons.c.message_id).where(lessons.c.source != Origin.AUTOMATIC)
    mine = (lessons.c.label == label) & lessons.c.message_id.not_in(others)
    query = select(lessons.c.message_id).where(mine).order_by(lessons.c.message_id.desc())
    return list(dict.fromkeys(connection.scalars(query)))


def add_message(connection: Connection, material: Material) -> int:
    row = {
        "identity": material.identity,
        "features": pack_features(material.taught.features),
        "likeness": material.likeness.to_bytes(),
        "rules": material.taught.rules,
        "facts": material.facts,
        "text": zlib.compress(material.text, 3) if material.text else None,
    }
    key = connection.execute(_ADD_MESSAGE, row).inserted_primary_key
    assert key is not None
    return int(key[0])


def remove_message(connection: Connection, number: int) -> None:
    connection.execute(lessons.delete().where(lessons.c.message_id == number))
    connection.execute(messages.delete().where(messages.c.id == number))


def read_taught(connection: Connection, number: int) -> Taught:
    features, rules = connection.execute(_TAUGHT, {"number": number}).one()
    return Taught(unpack_features(features), tuple(rules))


def read_lessons(connection: Connection, number: int) -> dict[str, Lesson]:
    """By user."""
    return {row.username: _lesson(row) for row in connection.execute(_LESSONS, {"number": number})}


def read_deciding_lessons(connection: Connection) -> dict[int, Lesson]:
    """By message, in the order of their identities: as good as random, and the same everywhere."""
    query = select(lessons).join(messages).where(lessons.c.axis == SPAM_AXIS)
    rows = connection.execute(query.order_by(messages.c.identity))
    by_message = groupby(rows, key=lambda row: row.message_id)
    return {number: it for number, given in by_message if (it := deciding(map(_lesson, given)))}


def read_precedents(connection: Connection) -> list[Precedent]:
    """Latest first."""
    by_people = (lessons.c.axis == SPAM_AXIS) & (lessons.c.source == Origin.PERSON)
    query = select(lessons.c.label, messages.c.likeness).join(messages).where(by_people)
    rows = connection.execute(query.order_by(lessons.c.time.desc()).limit(MAX_PRECEDENTS))
    return [Precedent(Label(label), likeness) for label, likeness in rows]


def add_lesson(connection: Connection, number: int, lesson: Lesson) -> Lesson:
    """Returns the lesson with its time."""
    lesson = lesson._replace(time=time.time())
    row = {
        "message_id": number,
        "axis": SPAM_AXIS,
        "username": lesson.user,
        "source": lesson.origin,
        "label": lesson.label,
        "time": lesson.time,
    }
    connection.execute(_ADD_LESSON, row)
    return lesson


def remove_lesson(connection: Connection, number: int, user: str) -> None:
    connection.execute(lessons.delete().where(_BY_USER), {"number": number, "user": user})


def _lesson(row: Any) -> Lesson:
    return Lesson(Label(row.label), Origin(row.source), row.username, row.time)
