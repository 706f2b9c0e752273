"""What every learner offers."""

from collections.abc import Callable
from enum import StrEnum
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import DTypeLike, NDArray

from spamfilter.features.groups import Features

Arrays = dict[str, NDArray[Any]]
Weights = dict[str, NDArray[np.floating[Any]]]
# Makes an array of zeros. The daemon's makes it in memory that all workers share.
Allocate = Callable[[tuple[int, ...], DTypeLike], NDArray[Any]]


class Label(StrEnum):
    SPAM = "spam"
    HAM = "ham"

    @property
    def other(self) -> "Label":
        return Label.HAM if self is Label.SPAM else Label.SPAM

    @property
    def sign(self) -> int:
        return 1 if self is Label.SPAM else -1

    @property
    def column(self) -> int:
        return 0 if self is Label.SPAM else 1


class Step(NamedTuple):
    """One change to a learner. The same steps in the same order give the same learner."""

    features: Features
    label: Label
    weight: int  # below zero, to take a lesson back


class Learner(Protocol):
    arrays: Arrays  # all that it knows

    def score(self, features: Features) -> float:
        """Above zero for spam."""

    def weights(self, features: Features) -> Weights:
        """What each feature adds to the score."""

    def apply(self, step: Step) -> None: ...

    def known_features(self) -> int: ...
