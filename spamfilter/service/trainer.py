"""Keeps a filter's model true to the stored lessons, and saves each change to it."""

from collections import OrderedDict
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from sqlalchemy import Connection

from spamfilter.learners.course import Course, Taught
from spamfilter.learners.model import THRESHOLD_POINTS, Summary
from spamfilter.learners.protocol import Label
from spamfilter.learners.sharing import CLEAR_LEAD
from spamfilter.service.examples import features_of
from spamfilter.service.filter import Filter
from spamfilter.store import lessons
from spamfilter.store.database import Store, Subject, record_change
from spamfilter.store.lessons import Lesson
from spamfilter.store.models import StoredModel
from spamfilter.store.packing import unpack_features
from spamfilter.store.user_lessons import note_change

CACHED_LESSONS = 10_000  # about 80 MB


class Trainer:
    """All but `refresh` is for use inside a transaction."""

    def __init__(self, store: Store, spam_filter: Filter) -> None:
        self.connection: Connection
        self._store = store
        self._filter = spam_filter
        self._stored = StoredModel(spam_filter.model)
        self._course = Course(spam_filter.model, {}, self._recall)
        self._cache: OrderedDict[int, Taught] = OrderedDict()
        self._changed_users: set[str] = set()
        self._was_replayed = False

    def refresh(self) -> None:
        """Rebuilds the model, if lessons were given while another learner was set."""
        with self._store.reading() as connection:
            is_stale = self._stored.is_stale(connection)
        if is_stale:
            with self.transaction():
                pass  # which begins by catching up

    @contextmanager
    def transaction(self, *, afresh: bool = False) -> Iterator[Connection]:
        """All that is taught inside is saved, or none of it."""
        try:
            with self._store.writing() as self.connection:
                self._changed_users, self._was_replayed = set(), False
                if afresh:
                    self.replay()
                else:
                    self._catch_up()
                yield self.connection
                if self._changed_users or self._was_replayed:
                    subject = Subject.LESSONS if self._changed_users else Subject.MODELS
                    revision = record_change(self.connection, subject)
                    self._stored.save(self.connection, self._course, revision)
                    note_change(self.connection, self._changed_users, revision)
        except BaseException:
            self._stored.invalidate()
            self._cache.clear()
            raise

    def note_change_by(self, user: str) -> None:
        self._changed_users.add(user)

    def follow(self, number: int, deciding: Lesson | None) -> bool:
        """Gives the model a message's label. Returns whether it had another, or none."""
        standing = self._course.standings.get(number)
        if (standing and standing.label) is (deciding and deciding.label):
            return False
        if deciding:
            self._course.teach(number, deciding.label, is_sample=deciding.is_sample)
        else:
            self._course.forget(number)
        return True

    def insist(self, number: int, label: Label) -> bool:
        """Pushes a lesson clear of the tag threshold, so that similar mail follows it."""

        def is_misjudged() -> bool:
            lead = self.lead(number, label)
            return lead is not None and lead < CLEAR_LEAD

        return self._course.insist(number, is_misjudged)

    def lead(self, number: int, label: Label, *, with_rules: bool = True) -> float | None:
        """By how many points the verdict agrees with a lesson. None if the learner abstains."""
        features, rules = self._recall(number)
        model = self._filter.model
        opinion = model.opinion(features)
        if opinion.score is None:
            return None
        if not with_rules:
            return (opinion.points - THRESHOLD_POINTS) * label.sign
        hits = self._filter.rules.hits(rules, model.rules_fired)
        score = opinion.points + sum(hit.points for hit in hits)
        return (score - self._filter.config.thresholds.spam_from) * label.sign

    def replay(self) -> None:
        """Teach a new generation every lesson, shuffled in a way that is always the same."""
        model = self._filter.model
        self._stored.start_afresh(self.connection)
        model.summary = Summary()
        self._course = Course(model, {}, self._recall)
        self._course.changes.needs_snapshot = True
        shuffled = lessons.read_deciding_lessons(self.connection)
        for number, lesson in shuffled.items():
            self.follow(number, lesson)
        for number, lesson in sorted(shuffled.items(), key=lambda item: item[1].time):
            if lesson.is_insisted_on:
                self.insist(number, lesson.label)
        self._was_replayed = True

    def knows_as(self, number: int, taught: Taught) -> bool:
        known = unpack_features(lessons.read_one_kept(self.connection, number).features)
        return all(np.array_equal(known[name], it) for name, it in taught.features.items())

    def remember(self, number: int, taught: Taught) -> None:
        """A lesson as it is stored, which spares reading it back."""
        if self._filter.lens.is_plain:
            self._keep_in_cache(number, taught)

    def _keep_in_cache(self, number: int, taught: Taught) -> None:
        self._cache[number] = taught
        if len(self._cache) > CACHED_LESSONS:
            self._cache.popitem(last=False)

    def _recall(self, number: int) -> Taught:
        if number not in self._cache:
            kept = lessons.read_one_kept(self.connection, number)
            self._keep_in_cache(number, Taught(features_of(kept, self._filter.lens), kept.rules))
        return self._cache[number]

    def _catch_up(self) -> None:
        if self._stored.is_stale(self.connection):
            self.replay()
        elif self._stored.is_behind(self.connection):
            self._stored.catch_up(self.connection)
            standings = self._stored.read_standings(self.connection)
            self._course = Course(self._filter.model, standings, self._recall)
