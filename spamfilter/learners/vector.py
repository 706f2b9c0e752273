"""A message's groups of features as one sparse vector."""

from functools import partial
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.groups import Features
from spamfilter.features.hashing import Slots
from spamfilter.learners.protocol import Weighing, Weights

SET_GROUPS = ("header", "sender", "text", "grams", "marks", "rules")

_GROUP_PADDING = 10  # keeps a group of two or three features from deciding


class Vector(NamedTuple):
    slots: Slots
    values: NDArray[np.float64]
    sizes: list[int]

    def weighing(self, weights: NDArray[np.float64], scale: float = 1.0) -> Weighing:
        score = scale * float(weights @ self.values)
        return Weighing(score, partial(self._by_group, weights, scale))

    def _by_group(self, weights: NDArray[np.float64], scale: float) -> Weights:
        added, extents = scale * weights * self.values, pairwise(accumulate(self.sizes, initial=0))
        return {
            name: added[start:end] for name, (start, end) in zip(SET_GROUPS, extents, strict=True)
        }


def scaled(features: Features, power: float) -> Vector:
    """Each group is divided by a power of its size, so that a long text drowns no other."""
    groups = [features[name] for name in SET_GROUPS]
    sizes = [len(slots) for slots in groups]
    values = np.array([(size + _GROUP_PADDING) ** -power for size in sizes]).repeat(sizes)
    return Vector(np.concatenate(groups), values, sizes)
