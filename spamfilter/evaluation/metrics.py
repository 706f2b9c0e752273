"""Figures from scored mail."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from spamfilter.evaluation.run import Result
from spamfilter.learners.model import MIN_LESSONS
from spamfilter.learners.protocol import Label


def after_warm_up(results: Sequence[Result]) -> Sequence[Result]:
    """Those scored once the learner had enough lessons; all, if it never had."""
    seen: Counter[Label] = Counter()
    for number, result in enumerate(results):
        if all(seen[label] >= MIN_LESSONS for label in Label):
            return results[number:]
        seen[result.label] += 1
    return results


def misordered_percent(results: Sequence[Result]) -> float | None:
    """(1-AUC)%: the pairs of a spam and a ham that are ranked wrongly. A tie counts half."""
    ham = np.sort([result.score for result in results if result.label is Label.HAM])
    spam = np.array([result.score for result in results if result.label is Label.SPAM])
    if not len(ham) or not len(spam):
        return None
    below = (ham.searchsorted(spam, "left") + ham.searchsorted(spam, "right")) / 2
    return float(100 * (1 - below.mean() / len(ham)))
