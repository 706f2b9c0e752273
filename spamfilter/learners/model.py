"""One or more learners with what they have been taught, which turns features into points."""

import math
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from spamfilter.config import Config
from spamfilter.config.learning import LearnerName, Learning
from spamfilter.features.groups import Features
from spamfilter.features.options import FeatureOptions
from spamfilter.learners.protocol import (
    Allocate,
    Arrays,
    Clue,
    Incremental,
    Label,
    Weighing,
    Weights,
)
from spamfilter.learners.recipes import RECIPES
from spamfilter.learners.threshold import HamScores, place_threshold
from spamfilter.util.lazy import lazy

MIN_LESSONS = 20  # of each class

THRESHOLD_POINTS = 5.0
# Spam stays within this many points of the threshold: below 15, where sites refuse mail.
_REACH_POINTS = 7.0
# Ordinary ham scores about 0, so that rules still count. Far beyond it lies what a person has
# insisted on, and there the learner gets enough points to overrule them.
_FAR_POINTS = 8.0
_FAR_UNITS = 10.0
# A learner that has seen few kinds of ham takes other kinds for spam.
_HAM_FOR_HALF_MARGIN = 200
# A message is familiar if either its words or its sender's habits are: by the share of features
# that no lesson had.
_TELLING_NOVELTY = ("text", "words", "sender")
_ALWAYS_NEW, _WHOLLY_NEW = 0.25, 0.55


class Opinion(NamedTuple):
    learner: str
    points: float = 0.0
    score: float | None = None  # None when it abstains
    lessons_needed: tuple[tuple[Label, int], ...] = ()
    weights: Callable[[], Weights] = dict
    clues: tuple[Clue, ...] = ()
    units: float = 0.0  # above its threshold, on a scale that all learners share

    @property
    def reason(self) -> str:
        """Its name among those of the rules that hit."""
        return self.learner.upper().replace("-", "_")


@dataclass
class Summary:
    """What a model has been taught, counted or not."""

    lessons: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))
    ham_scores: HamScores = HamScores()
    lessons_at_last_fit: int = 0
    left_out: tuple[str, ...] = ()  # groups of features, while the lessons are extracted again

    @property
    def lessons_needed(self) -> tuple[tuple[Label, int], ...]:
        return tuple(
            (label, MIN_LESSONS - count)
            for label, count in self.lessons.items()
            if count < MIN_LESSONS
        )

    @property
    def imbalance(self) -> float:
        """Above zero while ham is known less well than spam. It dwindles as both grow."""
        spam, ham = (1 / math.sqrt(self.lessons[label] + 1) for label in Label)
        return ham - spam


@dataclass
class Model:
    name: LearnerName
    learners: dict[str, Incremental]
    false_positive_rate: float
    summary: Summary = field(default_factory=Summary)
    # Held while scoring, where another process may be changing the learners.
    guard: Callable[[], AbstractContextManager[None]] = nullcontext
    options_key: str = ""

    @property
    def key(self) -> str:
        """Under which it is stored."""
        return self.name + self.options_key

    @lazy
    def groups(self) -> set[str]:
        return {group for learner in self.learners.values() for group in learner.groups}

    @property
    def arrays(self) -> Arrays:
        return {
            f"{learner.name}.{name}": array
            for learner in self.learners.values()
            for name, array in learner.arrays.items()
        }

    @property
    def threshold(self) -> float:
        return place_threshold(
            self.summary.ham_scores, self.false_positive_rate, RECIPES[self.name]
        )

    def score(self, features: Features) -> float:
        return self.weigh(features).score

    def joint_score(self, scores: Mapping[str, float]) -> float:
        """From those of its learners, by name."""
        recipe = RECIPES[self.name]
        total = sum(share * scores[kind.name] for kind, share in recipe.shares.items())
        return total - recipe.lean * self.summary.imbalance

    def opinion(self, features: Features) -> Opinion:
        if needed := self.summary.lessons_needed:
            return Opinion(self.name, lessons_needed=needed)
        score, weights, _ = self.weigh(features)
        units = (score - self.threshold) / RECIPES[self.name].unit
        return Opinion(self.name, points(units), score, weights=weights, units=units)

    def margin(self, features: Features) -> float:
        """How many units it may be too high on ham, for want of lessons like this message."""
        new_share = min(
            1 - learner.known_among(features[name]) / max(len(features[name]), 1)
            for learner in self.learners.values()
            for name in learner.groups
            if name in _TELLING_NOVELTY
        )
        novelty = min(max(new_share - _ALWAYS_NEW, 0) / (_WHOLLY_NEW - _ALWAYS_NEW), 1)
        experience = (self.summary.lessons[Label.HAM] / _HAM_FOR_HALF_MARGIN) ** 2
        return RECIPES[self.name].margin * novelty / (1 + experience)

    def weigh(self, features: Features) -> Weighing:
        with self.guard():
            own = {name: learner.weigh(features) for name, learner in self.learners.items()}
        score = self.joint_score({name: part.score for name, part in own.items()})
        parts = [(share, own[kind.name]) for kind, share in RECIPES[self.name].shares.items()]
        return Weighing(score, partial(summed_weights, parts))


def summed_weights(parts: Sequence[tuple[float, Weighing]]) -> Weights:
    if len(parts) == 1 and parts[0][0] == 1:
        return parts[0][1].weights()
    total: Weights = {}
    for share, part in parts:
        for group, weights in part.weights().items():
            total[group] = share * weights + total.get(group, 0)
    return total


def points(units: float) -> float:
    """For a score this far above the threshold. The curve is bounded, and rises strictly."""
    far = (min(units, 0) / _FAR_UNITS) ** 4
    near = _REACH_POINTS * units / (1 + abs(units))
    return THRESHOLD_POINTS + near - _FAR_POINTS * far / (1 + far)


def new_model(name: LearnerName, allocate: Allocate = np.zeros) -> Model:
    learners = {kind.name: kind(allocate) for kind in RECIPES[name].shares}
    return Model(name, learners, Learning.false_positive_rate)


def untaught_model(config: Config, options: FeatureOptions, allocate: Allocate = np.zeros) -> Model:
    """Beside a learner that waits for `train`, `bayes` is kept up to fall back on."""
    model = new_model(
        config.learner if config.learner.is_incremental else LearnerName.BAYES, allocate
    )
    return replace(
        model, false_positive_rate=config.learning.false_positive_rate, options_key=options.key
    )
