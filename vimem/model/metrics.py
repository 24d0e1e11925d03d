"""Spearman's and Pearson's correlation and the mean squared error, with bootstrap intervals."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

METRICS = ("spearman", "pearson", "mse")
RESAMPLES = 1000
MIN_GROUPS = 10  # resamples of fewer groups hardly differ, which would make an interval falsely narrow


def measure(truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None = None, seed: int = 0) -> dict[str, float]:
    """Each metric, with `_low` and `_high` for its 95% interval. A constant's correlation with anything is 0.

    Clips of one group are not independent, so given `groups` the bootstrap draws whole groups, if there are enough.
    """
    return _summary(_bootstrap(truth, predicted, groups, seed))


def compare(
    truth: ArrayLike, first: ArrayLike, second: ArrayLike, groups: ArrayLike | None = None, seed: int = 0
) -> dict[str, float]:
    """Each metric of `first` less that of `second` on the same resamples, with its interval and a two-sided `_p`."""
    gaps = _bootstrap(truth, first, groups, seed) - _bootstrap(truth, second, groups, seed)
    tails = np.minimum((gaps[1:] <= 1e-12).sum(0), (gaps[1:] >= -1e-12).sum(0))
    p_values = np.minimum(1, 2 * (tails + 1) / (RESAMPLES + 1))
    return _summary(gaps) | {f"{name}_p": float(p) for name, p in zip(METRICS, p_values, strict=True)}


def spearman(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The figure alone, with no interval."""
    levels = [np.unique(np.asarray(values), return_inverse=True)[1] for values in (truth, predicted)]
    weights = np.full(len(levels[0]), 1 / len(levels[0]))
    return float(_correlation(_ranks(levels[0], weights), _ranks(levels[1], weights), weights))


def _summary(values: np.ndarray) -> dict[str, float]:
    low, high = np.percentile(values[1:], [2.5, 97.5], axis=0)
    return {
        name + ending: float(figures[position])
        for position, name in enumerate(METRICS)
        for ending, figures in (("", values[0]), ("_low", low), ("_high", high))
    }


def _bootstrap(truth: ArrayLike, predicted: ArrayLike, groups: ArrayLike | None, seed: int) -> np.ndarray:
    """(1 + RESAMPLES, metrics): the clips as they are, then each resample."""
    x, y = np.asarray(truth, np.float64), np.asarray(predicted, np.float64)
    if x.ndim != 1 or x.shape != y.shape or not x.size or not np.isfinite([x, y]).all():
        raise ValueError("the labels and the predictions must be two lists of finite numbers, of one length")
    (x_values, x_levels), (y_values, y_levels) = (np.unique(values, return_inverse=True) for values in (x, y))
    squared_errors = (x - y) ** 2
    x, y = (x - x.mean()) / (np.ptp(x_values) or np.inf), (y - y.mean()) / (np.ptp(y_values) or np.inf)
    if groups is None or len(np.unique(groups)) < MIN_GROUPS:
        groups = np.arange(len(x))
    rows = []
    for weights in _resamples(np.asarray(groups), seed):
        of_ranks = _correlation(_ranks(x_levels, weights), _ranks(y_levels, weights), weights)
        of_values = _correlation(x - weights @ x, y - weights @ y, weights)
        rows.append((of_ranks, of_values, weights @ squared_errors))
    return np.array(rows)


def _resamples(groups: np.ndarray, seed: int) -> Iterator[np.ndarray]:
    """(clips,) weights that sum to 1. A resample is how often each clip was drawn, so nothing is sorted twice."""
    names, members = np.unique(groups, return_inverse=True)
    rng = np.random.default_rng(seed)
    yield np.full(len(groups), 1 / len(groups))
    for _ in range(RESAMPLES):
        counts = np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[members]
        yield counts / counts.sum()


def _ranks(levels: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Centred ranks from -0.5 to 0.5, in which ties share the mean of their places."""
    shares = np.bincount(levels, weights)
    return (shares.cumsum() - shares / 2 - 0.5)[levels]


def _correlation(x: np.ndarray, y: np.ndarray, weights: np.ndarray) -> float:
    """For centred values of a range near 1."""
    weighted_x = weights * x
    x_variance, y_variance = weighted_x @ x, (weights * y) @ y
    if min(x_variance, y_variance) < 1e-20:
        return 0.0
    return max(-1.0, min(1.0, weighted_x @ y / np.sqrt(x_variance * y_variance)))
