"""Classes, intervals and tests. A value stands for one image or one split, and groups of images are independent."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from vimem.errors import VimemError
from vimem.model.metrics import MIN_GROUPS

CLASSES = ("high", "typical", "low")
CLASS_SIZE, DRAWS = 45, 1000  # the paper's classes, and how often they are drawn


def memorability_classes(scores: pd.Series, source: Path) -> pd.Series:
    """The third that each score falls in. Equal scores share a class."""
    position = (scores.rank() - 0.5) / len(scores)
    classes = pd.cut(position, [0, 1 / 3, 2 / 3, 1], labels=CLASSES[::-1])
    if classes.value_counts().min() < 2:
        raise VimemError(
            f"{source}: {len(scores)} images with {scores.nunique()} different scores do not make three classes "
            "of two or more; add images"
        )
    return classes.astype(str)


def describe_classes(scores: pd.Series, classes: pd.Series) -> str:
    groups = {name: scores[classes == name] for name in CLASSES}
    parts = [
        f"{name} ({len(group):,} images, {group.mean():.3g} ± {group.std():.2g})" for name, group in groups.items()
    ]
    return f"The images are in thirds by score, given here as mean and standard deviation: {', '.join(parts)}."


def mean_over_splits(values: pd.Series, groups: int) -> tuple[float, float, float]:
    """The mean over random half splits, and the ends of its 95% interval (Nadeau and Bengio, 2003).

    The splits share their images, so more of them do not shrink the error as independent samples would:
    the variance's factor is 1 / splits + test size / training size, not 1 / splits. Too few `groups` give no interval.
    """
    splits = len(values)
    freedom = min(splits, groups) - 1 if groups >= MIN_GROUPS else np.nan
    margin = stats.t.ppf(0.975, freedom) * values.std() * np.sqrt(1 / splits + 1)
    return values.mean(), values.mean() - margin, values.mean() + margin


def standard_error(values: pd.Series, groups: pd.Series) -> float:
    """Of the mean, where `groups` has each image's group number under the same index."""
    return float(np.linalg.norm(_by_group(values, groups)[0]))


def difference(first: pd.Series, second: pd.Series, groups: pd.Series) -> dict[str, float]:
    """The difference of two classes' means, its 95% interval, Cohen's d and a two-sided p.

    The standard error is cluster-robust, and where every group is one image the test is Welch's.
    """
    sides = first.dropna(), second.dropna()
    gap = first.mean() - second.mean()
    result = {"difference": gap, "ci_low": np.nan, "ci_high": np.nan, "cohen_d": np.nan, "p": np.nan}
    errors, shares = np.stack([_by_group(side, groups) for side in sides], axis=1)  # each (2, groups)
    error = np.linalg.norm(errors[0] - errors[1])  # a group may have images in both classes
    if not error > 1e-9 * first.abs().mean():  # with no spread beyond rounding error there is nothing to test against
        return result
    variances = np.square(errors).sum(axis=1)
    effective_groups = 1 / np.square(shares).sum(axis=1)  # Kish's: uneven groups count for fewer
    freedom = variances.sum() ** 2 / (variances**2 / (effective_groups - 1)).sum()  # Welch and Satterthwaite's
    margin, p = stats.t.ppf(0.975, freedom) * error, 2 * stats.t.sf(abs(gap) / error, freedom)
    pooled = np.average([side.var() for side in sides], weights=[len(side) - 1 for side in sides]) ** 0.5
    return result | {"ci_low": gap - margin, "ci_high": gap + margin, "cohen_d": gap / pooled, "p": p}


def _by_group(values: pd.Series, groups: pd.Series) -> np.ndarray:
    """(2, groups): each one's part in the mean's error, as in the CR2 estimator, and its share of the values.

    The parts' squares sum to the mean's variance. They are NaN unless the values are of two groups or more.
    """
    members, count = groups.reindex(values.index).to_numpy(int), groups.max() + 1
    if len(set(members)) < 2:
        return np.full((2, count), np.nan)
    shares = np.bincount(members, minlength=count) / len(values)
    residuals = np.bincount(members, values.to_numpy() - values.mean(), minlength=count)
    return np.array([residuals / len(values) / np.sqrt(1 - shares), shares])


def random_classes(classes: pd.Series, groups: pd.Series) -> np.ndarray | None:
    """(DRAWS, 3, CLASS_SIZE) positions of images, in the order of CLASSES, or None if a class has too few to draw from.

    A drawn class holds at most one image of a group.
    """
    random, drawn = np.random.default_rng(0), []
    for name in CLASSES:
        members = np.flatnonzero(classes == name)
        members = members[groups.to_numpy()[members].argsort(kind="stable")]
        _, starts, sizes = np.unique(groups.to_numpy()[members], return_index=True, return_counts=True)
        if len(sizes) <= CLASS_SIZE:
            return None
        chosen = np.array([random.choice(len(sizes), CLASS_SIZE, replace=False) for _ in range(DRAWS)])
        drawn.append(members[starts[chosen] + random.integers(sizes[chosen])])
    return np.stack(drawn, axis=1)


def holm(p: pd.Series) -> pd.Series:
    """Holm's adjustment for making all these tests. A test that could not be made stays empty."""
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)
