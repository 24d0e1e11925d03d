"""Spearman's and Pearson's correlation and the mean squared error, with jackknife intervals."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

METRICS = ("spearman", "pearson", "mse")
MIN_CLIPS_FOR_INTERVAL, MIN_GROUPS = 20, 10
MAX_REPLICATES = 1000  # more groups than this are left out several at a time
CHUNK_CELLS = 2**19
# Each fold's labels also train the other folds' models. For a linear smoother and labels of pure noise, every product
# of two labels then enters the estimate twice, which can double its variance. This factor gives such labels 95%
# coverage in simulation. With a strong signal the folds' models agree more, and the interval is wider than it need be.
CROSS_VALIDATION_VARIANCE = 1.7


def measure(
    truth: ArrayLike,
    predicted: ArrayLike,
    groups: ArrayLike | None = None,
    seed: int = 0,
    folds: ArrayLike | None = None,
) -> dict[str, float]:
    """Each metric, with `_low` and `_high` for its 95% interval, which are NaN where the data supports none.

    Clips of one group are not independent, so the jackknife leaves out whole `groups`. Given each clip's fold of a
    cross-validation, a correlation is the mean of those within the folds: pooled, it would be biased downward, since
    a fold with high labels is scored by a model of the lower ones. A constant prediction's correlation is 0, and
    where the labels vary within no fold it is NaN.
    """
    values, errors, freedom = _jackknife(truth, [predicted], [1.0], groups, seed, folds)
    figures: dict[str, float] = {}
    for name, value, margin in zip(METRICS, values, errors * _critical_value(freedom), strict=True):
        if not margin > 1e-9 * abs(value):  # as for a perfect ranking: nothing shows how far it could be off
            ends = np.full(2, np.nan)
        elif name == "mse":
            ends = value * np.exp(np.array([-margin, margin]) / value)
        else:  # symmetric in Fisher's z
            inside = np.clip(value, -1 + 1e-9, 1 - 1e-9)
            ends = np.tanh(np.arctanh(inside) + np.array([-margin, margin]) / (1 - inside**2))
        figures |= {name: float(value), f"{name}_low": float(ends[0]), f"{name}_high": float(ends[1])}
    return figures


def compare(
    truth: ArrayLike,
    first: ArrayLike,
    second: ArrayLike,
    groups: ArrayLike | None = None,
    seed: int = 0,
    folds: ArrayLike | None = None,
) -> dict[str, float]:
    """Each metric of `first` less that of `second`, with the paired interval and a two-sided `_p`, or NaN for them.

    `second` may be (draws, clips), for the mean of each metric over several draws.
    """
    from scipy.special import stdtr

    draws = list(np.atleast_2d(np.asarray(second)))
    signs = [1.0] + [-1 / len(draws)] * len(draws)
    gaps, errors, freedom = _jackknife(truth, [first, *draws], signs, groups, seed, folds)
    figures: dict[str, float] = {}
    for name, gap, error in zip(METRICS, gaps, errors, strict=True):
        margin = error * _critical_value(freedom)
        p_value = 2 * stdtr(freedom, -abs(gap) / (error or 1e-300))
        figures |= {name: gap, f"{name}_low": gap - margin, f"{name}_high": gap + margin, f"{name}_p": p_value}
    return {name: float(figure) for name, figure in figures.items()}


def spearman(truth: ArrayLike, predicted: ArrayLike) -> float:
    """The figure alone, with no interval."""
    x, y = np.asarray(truth), np.asarray(predicted)
    kept = np.ones((1, len(x)))
    return float(_correlation(_ranks(x, kept), _ranks(y, kept), kept)[0])


def why_no_interval(groups: ArrayLike) -> str:
    """What clips in these groups lack for an interval, or "" if they are enough."""
    clips, count = np.size(groups), len(np.unique(groups))
    if clips < MIN_CLIPS_FOR_INTERVAL:
        return f"an interval takes {MIN_CLIPS_FOR_INTERVAL} held-out clips, and there are {clips}"
    if count < MIN_GROUPS:
        return f"an interval takes {MIN_GROUPS} independent groups of held-out clips, and there are {count}"
    return ""


def _critical_value(freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, 0.975))


def _jackknife(
    truth: ArrayLike,
    predictions: list[ArrayLike],
    factors: list[float],
    groups: ArrayLike | None,
    seed: int,
    folds: ArrayLike | None,
) -> tuple[np.ndarray, np.ndarray, float]:
    """A weighted sum of the predictions' (metrics,), its standard errors, and their degrees of freedom."""
    x, ys = np.asarray(truth, np.float64), [np.asarray(y, np.float64) for y in predictions]
    if x.ndim != 1 or any(x.shape != y.shape for y in ys) or not x.size or not np.isfinite([x, *ys]).all():
        raise ValueError("the labels and the predictions must be two lists of finite numbers, of one length")
    names, members = np.unique(np.arange(len(x)) if groups is None else groups, return_inverse=True)
    fold_of = np.zeros(len(x)) if folds is None else np.asarray(folds)
    parts = [np.flatnonzero(fold_of == fold) for fold in np.unique(fold_of)]

    def summed(kept: np.ndarray) -> np.ndarray:
        terms = np.array([factor * _metrics(x, y, parts, kept) for factor, y in zip(factors, ys, strict=True)])
        total = terms.sum(0)
        return np.where(np.abs(total) < 1e-12 * np.abs(terms).max(0), 0, total)  # rounding is no difference

    values = summed(np.ones((1, len(x))))[0]
    if why_no_interval(members):
        return values, np.full(len(METRICS), np.nan), np.nan
    blocks = np.random.default_rng(seed).permutation(len(names))[members] % MAX_REPLICATES
    replicates = np.concatenate([summed(kept) for kept in _leave_one_out(blocks)])
    count, strata = len(replicates), sum(np.ptp(blocks[clips]) > 0 for clips in parts)
    variances = max(count - strata, count / 2) * replicates.var(0)  # the stratified jackknife's factor
    variances *= CROSS_VALIDATION_VARIANCE if len(parts) > 1 else 1
    effective_groups = len(x) ** 2 / np.square(np.bincount(blocks)).sum()  # Kish's: uneven groups count for fewer
    return values, np.sqrt(variances), max(effective_groups - 1, 1)


def _leave_one_out(blocks: np.ndarray) -> Iterator[np.ndarray]:
    """(replicates, clips) masks of 0 and 1, a few at a time."""
    numbers = np.unique(blocks)
    for chunk in np.array_split(numbers, min(len(numbers), math.ceil(len(numbers) * len(blocks) / CHUNK_CELLS))):
        yield (blocks != chunk[:, None]).astype(np.float64)


def _metrics(x: np.ndarray, y: np.ndarray, folds: list[np.ndarray], kept: np.ndarray) -> np.ndarray:
    """(replicates, metrics). A fold's correlation counts for its clips less one, the inverse of its null variance."""
    correlations, weights = [], []
    for clips in folds:
        part, pair = kept[:, clips], (x[clips], y[clips])
        of_ranks = _correlation(_ranks(pair[0], part), _ranks(pair[1], part), part)
        correlations.append((of_ranks, _correlation(*pair, part)))
        weights.append((part.sum(1) - 1) * _standardised(pair[0], part).any(1))  # equal labels have no order to find
    total = np.sum(weights, 0)
    means = np.einsum("fmr,fr->mr", correlations, weights) / np.where(total > 0, total, np.nan)
    return np.stack([*means, kept @ (x - y) ** 2 / kept.sum(1)], 1)


def _ranks(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(replicates, clips) ranks among the kept clips, in which ties share the mean of their places."""
    order = values.argsort()
    counts = np.pad(kept[:, order].cumsum(1), ((0, 0), (1, 0)))
    below, up_to = (values[order].searchsorted(values, side) for side in ("left", "right"))  # type: ignore[call-overload]
    return (counts[:, below] + counts[:, up_to]) / 2


def _correlation(x: np.ndarray, y: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(replicates,) Pearson's correlation over the kept clips."""
    return (_standardised(x, kept) * _standardised(y, kept)).sum(1).clip(-1, 1)


def _standardised(values: np.ndarray, kept: np.ndarray) -> np.ndarray:
    """(replicates, clips) the kept values, centred and of length 1, or zeros if they are all equal."""
    values = (values - values.min()) / (np.ptp(values) or 1)
    centred = kept * (values - (kept * values).sum(1, keepdims=True) / kept.sum(1, keepdims=True).clip(min=1))
    length = np.linalg.norm(centred, axis=1, keepdims=True)
    return centred / np.where(length > 1e-10, length, np.inf)
