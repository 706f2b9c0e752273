"""Places a learner's threshold from the scores that ham had before it was taught."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from spamfilter.config.learning import MAX_FALSE_POSITIVE_RATE
from spamfilter.learners.recipes import Recipe

RECENT_LESSONS = 30_000

_RECIPE_RATE = 0.001
_UNITS_PER_LOG_RATE = 0.3  # how ham's scores thin out, as measured on public corpora
# A threshold that wanders with every odd message ranks mail much worse than a fixed one, so it
# is raised only on this many standard deviations of evidence, and lowered gradually.
_DEVIATIONS = 3
_HAM_FOR_HALF_TRUST = 200
_EXPECTED_TO_KNOW = 3  # false positives, in all the ham that was scored


class HamScores(NamedTuple):
    total: int = 0
    highest: tuple[float, ...] = ()  # in falling order


def summarise(ham: Sequence[float], spam: Sequence[float]) -> HamScores:
    highest = sorted(ham, reverse=True)
    if spam:
        # Ham that outscores most spam is mostly spam that was taught wrongly, and as much again
        # of that lies lower. Left in, it would push the threshold above all spam. One standard
        # deviation less is dropped, so as to err on the side of ham.
        median = statistics.median(spam)
        suspect = 2 * sum(score > median for score in ham)
        if suspect > 2:
            del highest[: min(suspect - math.isqrt(suspect), len(ham) // 10)]
    return HamScores(len(ham), tuple(highest[: _tolerated(len(ham) * MAX_FALSE_POSITIVE_RATE) + 1]))


def place_threshold(scores: HamScores, rate: float, recipe: Recipe) -> float:
    usual = recipe.threshold + recipe.unit * _UNITS_PER_LOG_RATE * math.log(_RECIPE_RATE / rate)
    expected = scores.total * rate
    if _tolerated(expected) >= len(scores.highest):
        return usual
    # The next ham may well pass the highest of only a few.
    seen = scores.highest[int(expected)] + recipe.unit / 4 / (1 + expected)
    trust = scores.total / (scores.total + _HAM_FOR_HALF_TRUST)
    lowered = min(usual, trust * seen + (1 - trust) * usual)
    return max(lowered, scores.highest[_tolerated(expected)])


def ham_needed(scores: HamScores, rate: float) -> int:
    """How much more it takes to tell whether the rate is met."""
    return max(math.ceil(_EXPECTED_TO_KNOW / rate) - scores.total, 0)


def _tolerated(expected: float) -> int:
    return int(expected + _DEVIATIONS * (math.sqrt(expected) + 0.5))
