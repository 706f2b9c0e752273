"""Turns lessons into steps for a model's learners.

Counts always equal the sum of the counted lessons. Nothing here depends on a lesson's number,
so the same lessons in the same order give the same model in any store.
"""

import random
from collections import Counter
from collections.abc import Callable, Iterable
from itertools import islice
from typing import NamedTuple

from spamfilter.features.groups import Features
from spamfilter.learners.model import Model
from spamfilter.learners.protocol import MAX_COUNT, Incremental, Label, Step, Training
from spamfilter.learners.threshold import RECENT_LESSONS, summarise

# Counting only the lessons that fall short of this margin is the largest gain in accuracy.
MARGIN = 0.4
# Without review, teaching all spam and then all ham is a hundred times worse than mixing them.
REVIEWED_LESSONS = 20
MAX_WEIGHT = 5
# Fitting afresh, shuffled, undoes the sway of whatever happened to come last.
REFIT_GROWTH = 1.1
_RECALIBRATE_GROWTH = 1.01


class Taught(NamedTuple):
    features: Features
    rules: tuple[str, ...]  # that fired


class Standing(NamedTuple):
    position: int  # in the order of teaching
    label: Label
    weight: int  # how many times it is counted
    prior_score: float | None  # before it was taught; only for a fair sample of the site's mail


class Changes:
    """What has to be saved."""

    def __init__(self) -> None:
        self.steps: list[tuple[str, Step]] = []  # each with its learner's name
        self.standings: set[int] = set()
        self.needs_snapshot = False  # steps cannot say what happened


class OnlineTraining:
    def __init__(
        self, model: Model, standings: dict[int, Standing], recall: Callable[[int], Taught]
    ) -> None:
        """`standings` are by the lessons' numbers, in order of position."""
        self.model = model
        self.standings = standings
        self.changes = Changes()
        self._recall = recall
        learners = model.learners.values()
        self._fitting = [learner for learner in learners if learner.training is Training.FITS]
        self._counting = [learner for learner in learners if learner.training is not Training.FITS]
        self._choosy = [
            learner for learner in learners if learner.training is Training.COUNTS_WHAT_IS_NEEDED
        ]
        self._needs_refit = False
        self._calibrated_at = len(standings)
        self._uncounted: dict[Label, list[int]] = {label: [] for label in Label}
        self._counted_weight: Counter[Label] = Counter()
        for number, standing in standings.items():
            self._counted_weight[standing.label] += standing.weight
            if not standing.weight:
                self._uncounted[standing.label].append(number)

    def teach(self, number: int, label: Label, *, is_sample: bool) -> None:
        """Add or correct a lesson."""
        is_correction = number in self.standings
        if is_correction:
            self._withdraw(number)
        features = self._recall(number).features
        summary = self.model.summary
        has_prior = is_sample and not summary.lessons_needed
        asked = self.model.learners.values() if has_prior else self._choosy
        scores = _scores(asked, features)
        prior = self.model.joint_score(scores) if has_prior else None
        position = next(reversed(self.standings.values())).position + 1 if self.standings else 0
        self.standings[number] = Standing(position, label, 0, prior)
        self.changes.standings.add(number)
        self._uncounted[label].append(number)
        summary.lessons[label] += 1

        for learner in self._fitting:
            self._apply(learner, Step(features, label, 1))
        if self._is_needed(label, scores):
            self._count(number)
        if is_correction:
            self._review(label)
        if is_correction or self.standings[number].weight:
            self._review(label.other)
        if len(self.standings) >= summary.lessons_at_last_fit * REFIT_GROWTH:
            self._refit()
        if len(self.standings) >= self._calibrated_at * _RECALIBRATE_GROWTH:
            self._calibrate()

    def insist(self, number: int, is_misjudged: Callable[[], bool]) -> bool:
        """Count a lesson again for as long as it is misjudged. Returns whether it was."""
        self._settle()
        self._rehearse(self.standings[number].label.other)
        if not self._choosy:
            return False  # the others would turn against all similar mail, or not at all
        before = self.standings[number].weight
        self._count_while(number, is_misjudged)
        if self.standings[number].weight == before:
            return False
        self._review(self.standings[number].label.other)
        self._count_while(number, is_misjudged)  # the review may have turned it back
        return True

    def forget(self, number: int) -> None:
        was_counted = self.standings[number].weight > 0
        self._withdraw(number)
        if was_counted:
            for label in Label:
                self._review(label)

    def _settle(self) -> None:
        """Do what was put off, since many changes in a row need it only once."""
        if self._needs_refit:
            self._refit()

    def finish(self) -> Changes:
        self._settle()
        self._calibrate()
        changes, self.changes = self.changes, Changes()
        return changes

    def _is_needed(self, label: Label, scores: dict[str, float]) -> bool:
        return all(label.sign * scores[learner.name] < MARGIN for learner in self._choosy)

    def _review(self, label: Label) -> None:
        uncounted = self._uncounted[label] if self._choosy else []
        for number in self._some_of(uncounted):
            if self._is_needed(label, _scores(self._choosy, self._recall(number).features)):
                self._count(number)

    def _rehearse(self, label: Label) -> None:
        """People teach mostly one class, which would pull a fitted learner over to it."""
        if not self._fitting:
            return
        numbers = [number for number, standing in self.standings.items() if standing.label is label]
        for number in self._some_of(numbers):
            for learner in self._fitting:
                self._apply(learner, Step(self._recall(number).features, label, 1))

    def _some_of(self, numbers: list[int]) -> list[int]:
        chance = random.Random(len(self.standings))
        return chance.sample(numbers, min(len(numbers), REVIEWED_LESSONS))

    def _count_while(self, number: int, is_misjudged: Callable[[], bool]) -> None:
        while self.standings[number].weight < MAX_WEIGHT and is_misjudged():
            self._count(number)

    def _count(self, number: int) -> None:
        _, label, weight, _ = self.standings[number]
        if self._counted_weight[label] >= MAX_COUNT:
            counted = (
                n
                for n, standing in self.standings.items()
                if standing.label is label and standing.weight
            )
            self._weigh(next(n for n in counted if n != number), 0)  # the oldest makes room
        self._weigh(number, weight + 1)

    def _withdraw(self, number: int) -> None:
        self._weigh(number, 0)
        label = self.standings.pop(number).label
        self._uncounted[label].remove(number)
        self.changes.standings.add(number)
        self.model.summary.lessons[label] -= 1
        self._needs_refit = True

    def _weigh(self, number: int, weight: int) -> None:
        before = self.standings[number]
        if weight == before.weight:
            return
        step = Step(self._recall(number).features, before.label, weight - before.weight)
        for learner in self._counting:
            self._apply(learner, step)
        self.standings[number] = before._replace(weight=weight)
        self.changes.standings.add(number)
        self._counted_weight[before.label] += step.weight
        if not weight:
            self._uncounted[before.label].append(number)
        elif not before.weight:
            self._uncounted[before.label].remove(number)

    def _apply(self, learner: Incremental, step: Step) -> None:
        learner.apply(step)
        if not self.changes.needs_snapshot:
            self.changes.steps.append((learner.name, step))

    def _refit(self) -> None:
        self._needs_refit = False
        self.model.summary.lessons_at_last_fit = len(self.standings)
        for learner in self._fitting:
            self.changes.needs_snapshot = True
            for array in learner.arrays.values():
                array.fill(0)
            order = list(self.standings.items())
            random.Random(len(order)).shuffle(order)
            for number, standing in order:
                learner.apply(Step(self._recall(number).features, standing.label, 1))

    def _calibrate(self) -> None:
        self._calibrated_at = len(self.standings)
        scores: dict[Label, list[float]] = {label: [] for label in Label}
        sampled = (
            standing
            for standing in reversed(self.standings.values())
            if standing.prior_score is not None
        )
        for _, label, _, score in islice(sampled, RECENT_LESSONS):
            scores[label].append(score or 0.0)
        self.model.summary.ham_scores = summarise(scores[Label.HAM], scores[Label.SPAM])


def _scores(learners: Iterable[Incremental], features: Features) -> dict[str, float]:
    return {learner.name: learner.score(features) for learner in learners}
