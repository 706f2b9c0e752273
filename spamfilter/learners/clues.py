"""The features that weighed most with a learner, in words."""

import re
from typing import NamedTuple

import numpy as np

from spamfilter.features.groups import GROUPS, Features, Observed
from spamfilter.learners.protocol import Weights

MAX_CLUES = 12

_CANDIDATES = 60  # from each group
# Scraps of dates and punctuation weigh with the learner, but tell a reader nothing.
_TELLING = re.compile(r"^(?!date:)(?:[\w-]+: |(?![\w-]+: )).*[^\W\d_]{3}")


class Clue(NamedTuple):
    text: str
    group: str
    weight: float  # above zero for spam


def strongest_clues(observed: Observed, features: Features, weights: Weights) -> tuple[Clue, ...]:
    # Each group has its turn, since a word of a long text weighs less than any header's.
    ranked = sorted(
        (rank, clue)
        for name in weights
        if GROUPS[name].is_readable
        for rank, clue in enumerate(_of_group(name, observed, features, weights))
    )
    chosen = (clue for _, clue in ranked[:MAX_CLUES])
    return tuple(sorted(chosen, key=lambda clue: -abs(clue.weight)))


def _of_group(name: str, observed: Observed, features: Features, weights: Weights) -> list[Clue]:
    slots, firsts = np.unique(features[name], return_index=True)
    own = weights[name][firsts]
    strongest = [number for number in np.argsort(-abs(own))[:_CANDIDATES] if own[number]]
    found = zip(GROUPS[name].wordings(observed, slots[strongest]), own[strongest], strict=True)
    return [Clue(text, name, float(weight)) for text, weight in found if _TELLING.search(text)]
