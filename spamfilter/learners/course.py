"""Decides which lessons are counted. Counts always equal the sum of the counted lessons."""

import bisect
import random
from collections.abc import Callable
from typing import NamedTuple

from spamfilter.features.groups import Features
from spamfilter.learners.bayes import MAX_COUNT
from spamfilter.learners.model import Model
from spamfilter.learners.protocol import Label, Step

# Counting only the lessons that fall short of this margin is the largest gain in accuracy.
MARGIN = 0.4
# Without review, teaching all spam and then all ham is a hundred times worse than mixing them.
REVIEWED_LESSONS = 20
MAX_WEIGHT = 5


class Standing(NamedTuple):
    label: Label
    weight: int  # how many times it is counted
    prior_score: float | None  # before it was taught


class Course:
    """Lessons are known by number. The caller saves `steps` and the `changed` standings."""

    def __init__(
        self, model: Model, standings: dict[int, Standing], features_of: Callable[[int], Features]
    ) -> None:
        self.model = model
        self.standings = standings
        self.steps: list[Step] = []
        self.changed: set[int] = set()
        self._features_of = features_of
        self._uncounted: dict[Label, list[int]] = {label: [] for label in Label}
        self._counted_weight = dict.fromkeys(Label, 0)
        for number, (label, weight, _) in sorted(standings.items()):
            self._counted_weight[label] += weight
            if not weight:
                self._uncounted[label].append(number)

    def teach(
        self, number: int, label: Label, is_misjudged: Callable[[], bool] = lambda: False
    ) -> None:
        """Add or correct a lesson, and count it again for as long as it `is_misjudged`."""
        is_correction = number in self.standings
        if is_correction:
            self._withdraw(number)
        score = self.model.learner.score(self._features_of(number))
        abstains = bool(self.model.summary.lessons_needed)
        self.standings[number] = Standing(label, 0, None if abstains else score)
        self.changed.add(number)
        self.model.summary.lessons[label] += 1
        bisect.insort(self._uncounted[label], number)

        if label.sign * score < MARGIN:
            self._count(number)
        self._count_while(number, is_misjudged)
        if is_correction:
            self._review(label, seed=number)
        if is_correction or self.standings[number].weight:
            self._review(label.other, seed=number)
            self._count_while(number, is_misjudged)  # the review may have turned it back

    def insist(self, number: int, is_misjudged: Callable[[], bool]) -> bool:
        """Count a known lesson again. Returns whether it could be."""
        if self.standings[number].weight >= MAX_WEIGHT:
            return False
        self._count_while(number, is_misjudged)
        self._review(self.standings[number].label.other, seed=number)
        self._count_while(number, is_misjudged)
        return True

    def forget(self, number: int) -> None:
        was_counted = self.standings[number].weight > 0
        self._withdraw(number)
        if was_counted:
            for label in Label:
                self._review(label, seed=number)

    def _count_while(self, number: int, is_misjudged: Callable[[], bool]) -> None:
        while self.standings[number].weight < MAX_WEIGHT and is_misjudged():
            self._count(number)

    def _review(self, label: Label, seed: int) -> None:
        uncounted = self._uncounted[label]
        for number in random.Random(seed).sample(uncounted, min(len(uncounted), REVIEWED_LESSONS)):
            if label.sign * self.model.learner.score(self._features_of(number)) < MARGIN:
                self._count(number)

    def _count(self, number: int) -> None:
        label = self.standings[number].label
        if self._counted_weight[label] >= MAX_COUNT:
            counted = (n for n, it in self.standings.items() if it.label is label and it.weight)
            self._weigh(min(counted), 0)  # the oldest makes room
        self._weigh(number, self.standings[number].weight + 1)

    def _withdraw(self, number: int) -> None:
        self._weigh(number, 0)
        label = self.standings.pop(number).label
        self._leave_uncounted(label, number)
        self.model.summary.lessons[label] -= 1
        self.changed.add(number)

    def _weigh(self, number: int, weight: int) -> None:
        before = self.standings[number]
        if weight == before.weight:
            return
        step = Step(self._features_of(number), before.label, weight - before.weight)
        self.model.learner.apply(step)
        self.steps.append(step)
        self.standings[number] = before._replace(weight=weight)
        self.changed.add(number)
        self._counted_weight[before.label] += step.weight
        if not weight:
            bisect.insort(self._uncounted[before.label], number)
        elif not before.weight:
            self._leave_uncounted(before.label, number)

    def _leave_uncounted(self, label: Label, number: int) -> None:
        uncounted = self._uncounted[label]
        del uncounted[bisect.bisect_left(uncounted, number)]
