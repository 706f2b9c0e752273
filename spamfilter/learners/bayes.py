"""Naive Bayes over sets of features, with each group scaled so that none drowns the others."""

import math

import numpy as np
from numpy.typing import NDArray

from spamfilter.features.groups import Features
from spamfilter.features.hashing import SLOTS, Slots
from spamfilter.learners.protocol import Allocate, Step, Weights

MAX_COUNT = 2**16 - 1

_SMOOTHING = 1.5
_GROUP_PADDING = 10  # keeps a group of two or three features from deciding


class Bayes:
    def __init__(self, allocate: Allocate = np.zeros) -> None:
        # A column for each label.
        self._counts = allocate((SLOTS, 2), np.uint16)
        self._counted = allocate((2,), np.int64)
        self.arrays = {"counts": self._counts, "counted": self._counted}

    def score(self, features: Features) -> float:
        sizes = [len(slots) for slots in features.values()]
        evidence = self._evidence(np.concatenate(list(features.values())))
        shares = np.array([1 / (size + _GROUP_PADDING) for size in sizes]).repeat(sizes)
        return float((evidence * shares).sum())

    def weights(self, features: Features) -> Weights:
        return {
            group: self._evidence(slots) / (len(slots) + _GROUP_PADDING)
            for group, slots in features.items()
        }

    def apply(self, step: Step) -> None:
        column = self._counts[:, step.label.column]
        # A slot that two groups share is counted once, so no count can pass the lessons' total.
        slots = np.concatenate(list(step.features.values()))
        column[slots] = column[slots].astype(np.int64) + step.weight
        self._counted[step.label.column] += step.weight

    def known_features(self) -> int:
        return int(np.count_nonzero(self._counts.view(np.uint32)))

    def _evidence(self, slots: Slots) -> NDArray[np.float64]:
        counts = self._counts.take(slots, axis=0)
        spam, ham = self._counted.tolist()
        mean = (spam + ham) / 2
        in_spam = counts[:, 0] * math.sqrt((mean + 1) / (spam + 1)) + _SMOOTHING
        in_ham = counts[:, 1] * math.sqrt((mean + 1) / (ham + 1)) + _SMOOTHING
        evidence: NDArray[np.float64] = np.log(in_spam / in_ham)
        return evidence
