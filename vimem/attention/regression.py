"""Epsilon-SVR on a product of kernels, with its settings chosen inside the training half."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np
from sklearn.svm import SVR

from vimem.attention.kernels import RBF
from vimem.data.splits import Split, folds, hold_out
from vimem.model.metrics import spearman

EPSILON = 0.1  # in standard deviations of the training scores
COSTS = (0.1, 1.0, 10.0)
GAMMAS = (1 / 16, 1 / 4, 1.0, 4.0)  # in units of 1 / the mean squared distance between images
INNER_FOLDS = 3


@dataclass(frozen=True)
class Fit:
    predictions: np.ndarray  # (test,), standardised
    cost: float
    gamma: float


@dataclass(frozen=True)
class HalfSplit:
    train: np.ndarray  # positions of images
    test: np.ndarray
    inner: list[Split]  # positions in `train`


def half_split(groups: np.ndarray, seed: int) -> HalfSplit:
    """Each group stays on one side of the split, and of every fold inside the training half."""
    train, test = hold_out(groups, 0.5, seed)
    return HalfSplit(train, test, folds(groups[train], INNER_FOLDS, seed))


def fit_and_predict(
    kernels: Mapping[str, np.ndarray], features: Sequence[str], split: HalfSplit, scores: np.ndarray
) -> Fit:
    """`scores` are the training images' alone."""
    train, test = split.train, split.test
    targets = (scores - scores.mean()) / (scores.std() or 1)
    block = np.ix_(np.concatenate([train, test]), train)
    radial = np.prod([kernels[name][block] for name in features if name in RBF], axis=0)
    others = np.prod([kernels[name][block] for name in features if name not in RBF], axis=0)
    products = {gamma: radial**gamma * others for gamma in GAMMAS}  # each (train + test, train)

    def predict(gamma: float, cost: float, known: np.ndarray, unknown: np.ndarray) -> np.ndarray:
        kernel = products[gamma]
        model = SVR(kernel="precomputed", C=cost, epsilon=EPSILON).fit(kernel[np.ix_(known, known)], targets[known])
        return model.predict(kernel[np.ix_(unknown, known)])

    def inner_score(setting: tuple[float, float]) -> float:
        return sum(spearman(predict(*setting, known, unknown), targets[unknown]) for known, unknown in split.inner)

    gamma, cost = max(product(GAMMAS, COSTS), key=inner_score)
    return Fit(predict(gamma, cost, np.arange(len(train)), len(train) + np.arange(len(test))), cost, gamma)
