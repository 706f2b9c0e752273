"""Taught messages and their lessons: the truth from which every model is derived."""

import time
import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from typing import NamedTuple

from sqlalchemy import Connection, bindparam, select

from spamfilter.features.groups import Features
from spamfilter.learners.protocol import Label
from spamfilter.store.packing import pack_features, unpack_features
from spamfilter.store.tables import lessons, messages

SPAM_AXIS = "spam"
ADMINISTRATOR = ""  # in place of a user

_ON_AXIS = (lessons.c.message_id == bindparam("number")) & (lessons.c.axis == SPAM_AXIS)
_BY_USER = _ON_AXIS & (lessons.c.username == bindparam("user"))
# Built once, since that takes longer than running them.
_FIND = select(messages.c.id).where(messages.c.identity == bindparam("identity"))
_FEATURES = select(messages.c.features).where(messages.c.id == bindparam("number"))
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
    features: Features
    facts: dict[str, str]
    text: bytes | None


def site_label(given: Iterable[Lesson]) -> Label | None:
    """The latest lesson decides, but anything that people taught outranks automation."""
    ranked = sorted(given, key=lambda it: (it.origin is not Origin.AUTOMATIC, it.time, it.label))
    return ranked[-1].label if ranked else None


def find_message(connection: Connection, identity: bytes) -> int | None:
    number: int | None = connection.scalar(_FIND, {"identity": identity})
    return number


def add_message(connection: Connection, material: Material) -> int:
    row = {
        "identity": material.identity,
        "features": pack_features(material.features),
        "facts": material.facts,
        "text": zlib.compress(material.text, 3) if material.text else None,
    }
    key = connection.execute(_ADD_MESSAGE, row).inserted_primary_key
    assert key is not None
    return int(key[0])


def remove_message(connection: Connection, number: int) -> None:
    connection.execute(lessons.delete().where(lessons.c.message_id == number))
    connection.execute(messages.delete().where(messages.c.id == number))


def read_features(connection: Connection, number: int) -> Features:
    return unpack_features(connection.execute(_FEATURES, {"number": number}).scalar_one())


def read_lessons(connection: Connection, number: int) -> dict[str, Lesson]:
    """By user."""
    return {
        row.username: Lesson(Label(row.label), Origin(row.source), row.username, row.time)
        for row in connection.execute(_LESSONS, {"number": number})
    }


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
