"""A learner together with what it has been taught, which turns its score into points."""

import re
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from spamfilter.config import LearnerName
from spamfilter.features.groups import GROUPS, Features
from spamfilter.learners.bayes import Bayes
from spamfilter.learners.protocol import Allocate, Label, Learner
from spamfilter.mail.message import Mail

MIN_LESSONS = 20  # of each class
MAX_CLUES = 12
_CANDIDATE_CLUES = 60
# Scraps of dates and punctuation weigh with the learner, but tell a reader nothing.
_TELLING = re.compile(r"^(?!date:)(?:[\w-]+: |(?![\w-]+: )).*[^\W\d_]{3}")

THRESHOLD_POINTS = 5.0
# The curve stays within this many points of the threshold: below 15, where sites refuse mail.
_REACH_POINTS = 7.0
_THRESHOLD = 0.4
_HALF_REACH_SCORE = 0.4


class Clue(NamedTuple):
    text: str
    group: str
    weight: float  # above zero for spam


class Opinion(NamedTuple):
    learner: str
    points: float = 0.0
    score: float | None = None  # None when it abstains
    lessons_needed: tuple[tuple[Label, int], ...] = ()


@dataclass
class Summary:
    """What a model has been taught, counted or not."""

    lessons: dict[Label, int] = field(default_factory=lambda: dict.fromkeys(Label, 0))

    @property
    def lessons_needed(self) -> tuple[tuple[Label, int], ...]:
        return tuple(
            (label, MIN_LESSONS - count)
            for label, count in self.lessons.items()
            if count < MIN_LESSONS
        )


@dataclass
class Model:
    name: LearnerName
    learner: Learner
    summary: Summary = field(default_factory=Summary)
    # Held while scoring, where another process may be changing the learner.
    guard: Callable[[], AbstractContextManager[None]] = nullcontext

    def opinion(self, features: Features) -> Opinion:
        if needed := self.summary.lessons_needed:
            return Opinion(self.name, lessons_needed=needed)
        with self.guard():
            score = self.learner.score(features)
        distance = (score - _THRESHOLD) / _HALF_REACH_SCORE
        points = THRESHOLD_POINTS + _REACH_POINTS * distance / (1 + abs(distance))
        return Opinion(self.name, points, score)

    def clues(self, mail: Mail, features: Features) -> tuple[Clue, ...]:
        """The features that weighed most, in words."""
        clues = []
        for name, weights in self.learner.weights(features).items():
            if GROUPS[name].is_readable:
                strongest = [n for n in np.argsort(-abs(weights))[:_CANDIDATE_CLUES] if weights[n]]
                wordings = GROUPS[name].wordings(mail, features[name][strongest])
                found = zip(wordings, weights[strongest].tolist(), strict=True)
                clues.append(
                    [Clue(text, name, weight) for text, weight in found if _TELLING.search(text)]
                )
        # Each group has its turn, since a word of a long text weighs less than any header's.
        ranked = sorted((rank, clue) for group in clues for rank, clue in enumerate(group))
        chosen = (clue for _, clue in ranked[:MAX_CLUES])
        return tuple(sorted(chosen, key=lambda clue: -abs(clue.weight)))


def untaught_model(name: LearnerName, allocate: Allocate = np.zeros) -> Model:
    return Model(name, Bayes(allocate))
