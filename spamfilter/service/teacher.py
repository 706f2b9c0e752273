"""Teaching and forgetting."""

import math
from collections import Counter, OrderedDict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from enum import StrEnum
from itertools import islice
from typing import TypeVar

from sqlalchemy import Connection

from spamfilter.features.groups import Observed, extract
from spamfilter.features.likeness import Likeness
from spamfilter.learners.course import Course, Taught
from spamfilter.learners.model import Summary
from spamfilter.learners.protocol import Label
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
CACHED_LESSONS = 10_000  # about 80 MB
# An import is followed by a replay of all lessons, unless that would take long for little.
ALWAYS_REPLAYED_LESSONS = 5_000
MIN_REPLAYED_SHARE = 0.1
# A person's lesson is pushed this far past the tag threshold, so that similar mail follows it.
_CLEAR_POINTS = 2.5


class Outcome(StrEnum):
    NEW = "new"
    CORRECTED = "corrected"
    UNCHANGED = "unchanged"
    FORGOTTEN = "forgotten"
    UNKNOWN = "unknown"


class Teacher:
    """Teaches the filter's own model, and saves each change."""

    def __init__(self, store: Store, spam_filter: Filter) -> None:
        self._store = store
        self._filter = spam_filter
        self._stored = StoredModel(spam_filter.model)
        self._course = Course(spam_filter.model, {}, self._recall)
        self._cache: OrderedDict[int, Taught] = OrderedDict()
        self._connection: Connection
        self._change: Subject | None = None
        self._imported = 0

    def learn_all(self, given: Iterable[tuple[SavedMessage, Lesson]]) -> Counter[Outcome]:
        outcomes: Counter[Outcome] = Counter()
        for batch in batches((self.prepare(message), lesson) for message, lesson in given):
            with self.transaction():
                outcomes.update(self.learn(material, lesson) for material, lesson in batch)
        return outcomes

    def forget_all(self, messages: Iterable[SavedMessage]) -> Counter[Outcome]:
        outcomes: Counter[Outcome] = Counter()
        for batch in batches(message.identity for message in messages):
            with self.transaction():
                numbers = (lessons.find_message(self._connection, it) for it in batch)
                outcomes.update(map(self._forget, numbers))
        return outcomes

    def finish_import(self) -> None:
        """Makes the model the same whatever the order of the import was."""
        total = sum(self._filter.model.summary.lessons.values())
        is_worth_it = (
            total <= ALWAYS_REPLAYED_LESSONS or self._imported >= total * MIN_REPLAYED_SHARE
        )
        if self._imported and is_worth_it:
            with self.transaction():
                self._replay()
        self._imported = 0

    def refresh(self) -> None:
        """Rebuilds the model, if lessons were given while another learner was set."""
        with self._store.reading() as connection:
            is_stale = self._stored.is_stale(connection)
        if is_stale:
            with self.transaction():
                pass  # which begins by catching up

    def prepare(self, message: SavedMessage) -> Material:
        """The slow part of a lesson, which is done before the database is locked."""
        facts = self._filter.facts_of(message)
        rules = tuple(sorted(self._filter.rules.match(message.mail)))
        features = extract(Observed(message.mail, rules))
        return Material(
            message.identity,
            Taught(features, rules),
            Likeness.of(message.mail, features),
            {"sender": facts.sender, "client": str(facts.client or "")},
            message.without_attachments() if self._filter.config.learning.keep_text else None,
        )

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """All that is taught inside is saved, or none of it."""
        try:
            with self._store.writing() as self._connection:
                self._change = None
                self._catch_up()
                yield
                if self._change:
                    revision = record_change(self._connection, self._change)
                    self._stored.save(self._connection, self._course, revision)
        except BaseException:
            self._stored.invalidate()
            self._cache.clear()
            raise

    def learn(self, material: Material, lesson: Lesson) -> Outcome:
        """Only inside a transaction."""
        if number := lessons.find_message(self._connection, material.identity):
            given = lessons.read_lessons(self._connection, number)
        else:
            number, given = lessons.add_message(self._connection, material), {}
            self._remember(number, material.taught)
        before = lessons.deciding(given.values())
        earlier = given.get(lesson.user)
        if is_recorded := not earlier or lessons.replaces(lesson, earlier):
            if earlier:
                lessons.remove_lesson(self._connection, number, lesson.user)
            given[lesson.user] = lessons.add_lesson(self._connection, number, lesson)
            self._change = Subject.LESSONS

        after = lessons.deciding(given.values())
        if after and (not before or before.label is not after.label):
            self._course.teach(number, lesson.label, is_sample=lesson.origin is Origin.IMPORT)
            self._imported += lesson.origin is Origin.IMPORT
            if lesson.origin is Origin.PERSON:
                self._insist(number, lesson.label)
            return Outcome.CORRECTED if before else Outcome.NEW
        is_disputed = lesson.origin is Origin.PERSON and self._lead(number, lesson.label) < 0
        if is_disputed and (self._insist(number, lesson.label) or is_recorded):
            self._change = Subject.LESSONS
            return Outcome.CORRECTED
        return Outcome.UNCHANGED

    def forget_automatic(self, label: Label, kept: int, spare: int) -> None:
        """Go back to the latest `kept`, once there are `spare` more. Only inside a transaction."""
        surplus = lessons.find_automatic(self._connection, label)[kept:]
        for number in surplus if len(surplus) >= spare else ():
            self._forget(number)

    def _forget(self, number: int | None) -> Outcome:
        if number is None:
            return Outcome.UNKNOWN
        self._course.forget(number)
        lessons.remove_message(self._connection, number)
        self._change = Subject.LESSONS
        return Outcome.FORGOTTEN

    def _catch_up(self) -> None:
        if self._stored.is_stale(self._connection):
            self._replay()
        elif self._stored.is_behind(self._connection):
            self._stored.catch_up(self._connection)
            standings = self._stored.read_standings(self._connection)
            self._course = Course(self._filter.model, standings, self._recall)

    def _replay(self) -> None:
        """Teach a new generation every lesson, shuffled in a way that is always the same."""
        model = self._filter.model
        self._stored.start_afresh(self._connection)
        model.summary = Summary()
        self._course = Course(model, {}, self._recall)
        self._course.changes.needs_snapshot = True
        shuffled = lessons.read_deciding_lessons(self._connection)
        for number, lesson in shuffled.items():
            self._course.teach(number, lesson.label, is_sample=lesson.origin is Origin.IMPORT)
        for number, lesson in sorted(shuffled.items(), key=lambda item: item[1].time):
            if lesson.origin is Origin.PERSON:
                self._insist(number, lesson.label)
        self._change = self._change or Subject.MODELS

    def _insist(self, number: int, label: Label) -> bool:
        return self._course.insist(number, lambda: self._lead(number, label) < _CLEAR_POINTS)

    def _lead(self, number: int, label: Label) -> float:
        """By how many points the verdict agrees with a lesson."""
        features, rules = self._recall(number)
        model = self._filter.model
        opinion = model.opinion(features)
        if opinion.score is None:
            return math.inf  # counting it again could turn nothing
        hits = self._filter.rules.hits(rules, model.rules_fired)
        score = opinion.points + sum(hit.points for hit in hits)
        return (score - self._filter.config.thresholds.spam_from) * label.sign

    def _recall(self, number: int) -> Taught:
        if number not in self._cache:
            self._remember(number, lessons.read_taught(self._connection, number))
        return self._cache[number]

    def _remember(self, number: int, taught: Taught) -> None:
        self._cache[number] = taught
        if len(self._cache) > CACHED_LESSONS:
            self._cache.popitem(last=False)


def origin_of(sources: Sequence[Source]) -> Origin:
    """A few single messages are a person's choice; a mailbox, or a heap of files, is an import."""
    is_few = len(sources) <= MAX_PERSONAL_FILES
    if is_few and all(not it.is_folder and len([*islice(it, 2)]) == 1 for it in sources):
        return Origin.PERSON
    return Origin.IMPORT


def batches(items: Iterable[T]) -> Iterator[list[T]]:
    remaining = iter(items)
    while batch := list(islice(remaining, MESSAGES_PER_TRANSACTION)):
        yield batch
