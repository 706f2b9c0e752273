"""Logistic regression on a vector for each message."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np

from spamfilter.features.groups import Features, Observed
from spamfilter.learners.batch.base import BatchLearner, Example, Floats, spam_flags
from spamfilter.learners.batch.neighbours import Neighbours
from spamfilter.learners.protocol import Arrays, Weighing

NAMED_LESSONS = 3

_MAX_ITERATIONS = 2_000
_FREEDOM = 0.1  # scikit-learn's C, on standardised vectors


def fit_regression(vectors: Floats, lessons: Sequence[Example]) -> Arrays:
    from sklearn.linear_model import LogisticRegression
    from sklearn.preprocessing import StandardScaler

    scaler = StandardScaler().fit(vectors)
    regression = LogisticRegression(C=_FREEDOM, max_iter=_MAX_ITERATIONS)
    regression.fit(scaler.transform(vectors), spam_flags(lessons))
    weights = regression.coef_[0] / scaler.scale_
    return {"weights": weights, "bias": regression.intercept_ - weights @ scaler.mean_}


def unit_length(vectors: Floats) -> Floats:
    units: Floats = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9)
    return units


class MessageVectors(BatchLearner):
    """Where no part of the vector stands for a word, the nearest lessons have to explain it."""

    reads_only_text = True

    def __init__(self, name: str, arrays: Arrays) -> None:
        super().__init__(name, arrays)
        self._neighbours = Neighbours(arrays)

    @staticmethod
    def fit_to(vectors: Sequence[Floats], lessons: Sequence[Example]) -> Arrays:
        table = unit_length(np.array(vectors, np.float32))
        return fit_regression(table, lessons) | Neighbours.describe(lessons) | {"lessons": table}

    @abstractmethod
    def vector_of(self, observed: Observed) -> Floats: ...

    def weigh(self, features: Features, observed: Observed, /) -> Weighing:
        vector = unit_length(self.vector_of(observed)).astype(np.float32)
        score = float(vector @ self.arrays["weights"] + self.arrays["bias"][0])
        clues = self._neighbours.nearest(self.arrays["lessons"] @ vector, NAMED_LESSONS)
        return Weighing(score, clues=clues)
