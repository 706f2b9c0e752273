"""A message's groups of features as one sparse vector."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.groups import Features
from spamfilter.features.hashing import Slots
from spamfilter.learners.protocol import Weights

SET_GROUPS = ("header", "sender", "text", "grams", "marks", "rules")

_GROUP_PADDING = 10  # keeps a group of two or three features from deciding


class Vector(NamedTuple):
    slots: Slots
    values: NDArray[np.float64]
    sizes: list[int]

    def by_group(self, weights: NDArray[np.float64]) -> Weights:
        pieces = np.split(weights * self.values, np.cumsum(self.sizes[:-1]))
        return dict(zip(SET_GROUPS, pieces, strict=True))


def scaled(features: Features, power: float) -> Vector:
    """Each group is divided by a power of its size, so that a long text drowns no other."""
    groups = [features[name] for name in SET_GROUPS]
    sizes = [len(slots) for slots in groups]
    values = np.array([(size + _GROUP_PADDING) ** -power for size in sizes]).repeat(sizes)
    return Vector(np.concatenate(groups), values, sizes)
