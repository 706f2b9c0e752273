"""What scores mean, as told by lessons that were kept out of training."""

import numpy as np
from numpy.typing import NDArray

_NEWTON_STEPS = 50


def log_odds_line(scores: NDArray[np.float64], is_spam: NDArray[np.bool_]) -> tuple[float, float]:
    """Platt's slope and offset, as if both classes were equally common."""
    doubt = 1 / (len(scores) + 2)  # few lessons cannot make it sure, so it then tags little
    targets = np.where(is_spam, 1 - doubt, doubt)
    shares = np.where(is_spam, 1 / is_spam.sum(), 1 / (~is_spam).sum())
    middle, spread = scores.mean(), scores.std() or 1.0
    inputs = np.stack([(scores - middle) / spread, np.ones(len(scores))], axis=1)
    line = np.zeros(2)
    for _ in range(_NEWTON_STEPS):
        chances = (1 + np.tanh(inputs @ line / 2)) / 2
        curvature = (inputs.T * shares * chances * (1 - chances)) @ inputs + 1e-9 * np.eye(2)
        line -= np.linalg.solve(curvature, inputs.T @ (shares * (chances - targets))).clip(-1, 1)
    slope = max(line[0], 0) / spread
    return float(slope), float(line[1] - slope * middle)


def misranked(ham: NDArray[np.float64], spam: NDArray[np.float64]) -> float:
    """1-AUC: the share of pairs of a spam and a ham that are ranked wrongly. A tie counts half."""
    ham = np.sort(ham)
    below = sum(ham.searchsorted(spam, side).sum() for side in ("left", "right"))
    return float(1 - below / 2 / (len(ham) * len(spam)))
