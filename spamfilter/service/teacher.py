"""Teaching and forgetting."""

import math
from collections import OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from enum import StrEnum
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection

from spamfilter.features.groups import Features, extract
from spamfilter.learners.course import Course
from spamfilter.learners.model import THRESHOLD_POINTS
from spamfilter.mail.saved import SavedMessage
from spamfilter.mail.sources import Source
from spamfilter.service.filter import Filter
from spamfilter.store import lessons
from spamfilter.store.database import Store, Subject, record_change
from spamfilter.store.lessons import Lesson, Material, Origin
from spamfilter.store.models import StoredModel

T = TypeVar("T")

# Other writers wait for no more than this.
MESSAGES_PER_TRANSACTION = 200
MAX_PERSONAL_FILES = 20
CACHED_LESSONS = 10_000  # about 60 MB
# A person's lesson is pushed this far past the tag threshold, so that near copies follow it.
_CLEAR_POINTS = 1.0


class Outcome(StrEnum):
    NEW = "new"
    CORRECTED = "corrected"
    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Prepared:
    """The slow part of a lesson, which is done before the database is locked."""

    material: Material
    lesson: Lesson
    rule_points: float


class Teacher:
    """Teaches the filter's own model, and saves each change."""

    def __init__(self, store: Store, spam_filter: Filter) -> None:
        self._store = store
        self._filter = spam_filter
        self._stored = StoredModel(spam_filter.model)
        self._course = Course(spam_filter.model, {}, self._features_of)
        self._cache: OrderedDict[int, Features] = OrderedDict()
        self._connection: Connection
        self._is_changed = False

    def learn_all(self, given: Iterable[tuple[SavedMessage, Lesson]]) -> Iterator[Outcome]:
        for batch in batches(self.prepare(message, lesson) for message, lesson in given):
            with self.transaction():
                outcomes = [self.learn(prepared) for prepared in batch]
            yield from outcomes

    def forget_all(self, messages: Iterable[SavedMessage]) -> Iterator[Outcome]:
        for batch in batches(message.identity for message in messages):
            with self.transaction():
                outcomes = [self._forget(identity) for identity in batch]
            yield from outcomes

    def prepare(self, message: SavedMessage, lesson: Lesson) -> Prepared:
        facts = self._filter.facts_of(message)
        material = Material(
            message.identity,
            extract(message.mail),
            {"sender": facts.sender, "client": str(facts.client or "")},
            message.without_attachments() if self._filter.config.learning.keep_text else None,
        )
        hits = self._filter.rules.match(message.mail) if lesson.origin is Origin.PERSON else ()
        return Prepared(material, lesson, sum(hit.points for hit in hits))

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is taught inside is saved, or none of it."""
        try:
            with self._store.writing() as self._connection:
                if self._stored.is_behind(self._connection):
                    self._stored.catch_up(self._connection)
                    standings = self._stored.read_standings(self._connection)
                    self._course = Course(self._filter.model, standings, self._features_of)
                self._is_changed = False
                yield
                if self._is_changed:
                    revision = record_change(self._connection, Subject.LESSONS)
                    self._stored.save(self._connection, self._course, revision)
        except BaseException:
            self._stored.invalidate()
            self._cache.clear()
            raise

    def learn(self, prepared: Prepared) -> Outcome:
        """Only inside a transaction."""
        connection, lesson = self._connection, prepared.lesson
        if number := lessons.find_message(connection, prepared.material.identity):
            given = lessons.read_lessons(connection, number)
        else:
            number, given = lessons.add_message(connection, prepared.material), {}
            self._remember(number, prepared.material.features)
        before = lessons.site_label(given.values())
        earlier = given.get(lesson.user)
        if not earlier or _replaces(lesson, earlier):
            if earlier:
                lessons.remove_lesson(connection, number, lesson.user)
            given[lesson.user] = lessons.add_lesson(connection, number, lesson)
            self._is_changed = True

        def is_misjudged(margin: float = _CLEAR_POINTS) -> bool:
            return lesson.origin is Origin.PERSON and self._lead(number, prepared) < margin

        if lessons.site_label(given.values()) != before:
            self._course.teach(number, lesson.label, is_misjudged)
            return Outcome.CORRECTED if before else Outcome.NEW
        if is_misjudged(margin=0) and self._course.insist(number, is_misjudged):
            self._is_changed = True
            return Outcome.CORRECTED
        return Outcome.UNCHANGED

    def _forget(self, identity: bytes) -> Outcome:
        number = lessons.find_message(self._connection, identity)
        if number is None:
            return Outcome.UNKNOWN
        self._course.forget(number)
        lessons.remove_message(self._connection, number)
        self._is_changed = True
        return Outcome.FORGOTTEN

    def _lead(self, number: int, prepared: Prepared) -> float:
        """By how many points the verdict agrees with a lesson."""
        opinion = self._filter.model.opinion(self._features_of(number))
        if opinion.score is None:
            return math.inf  # counting it again could turn nothing
        tag = self._filter.config.thresholds.tag
        excess = opinion.points + prepared.rule_points - (THRESHOLD_POINTS if tag is None else tag)
        return excess * prepared.lesson.label.sign

    def _features_of(self, number: int) -> Features:
        if number not in self._cache:
            self._remember(number, lessons.read_features(self._connection, number))
        return self._cache[number]

    def _remember(self, number: int, features: Features) -> None:
        self._cache[number] = features
        if len(self._cache) > CACHED_LESSONS:
            self._cache.popitem(last=False)


def origin_of(sources: Sequence[Source]) -> Origin:
    """A few single messages are a person's choice; a mailbox, or a heap of files, is an import."""
    is_few = len(sources) <= MAX_PERSONAL_FILES
    if is_few and all(not it.is_folder and it.expected_messages == 1 for it in sources):
        return Origin.PERSON
    return Origin.IMPORT


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, MESSAGES_PER_TRANSACTION)):
        yield batch


def _replaces(lesson: Lesson, earlier: Lesson) -> bool:
    """Of two lessons by the same user."""
    is_automatic = lesson.origin is Origin.AUTOMATIC
    if is_automatic != (earlier.origin is Origin.AUTOMATIC):
        return not is_automatic
    is_confirmed = lesson.origin is Origin.PERSON and earlier.origin is Origin.IMPORT
    return is_confirmed or lesson.label is not earlier.label
