"""Classes, intervals and tests. Every value that comes in stands for one image, or for one split."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy import stats

from vimem.errors import VimemError

CLASSES = ("high", "typical", "low")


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


def spearman(first: np.ndarray, second: np.ndarray) -> float:
    """Spearman's correlation, or 0 where one side is constant and so ranks nothing."""
    return float(stats.spearmanr(first, second).statistic) if np.ptp(first) and np.ptp(second) else 0.0


def mean_over_splits(values: pd.Series) -> tuple[float, float, float]:
    """The mean over random half splits, and the ends of its 95% interval (Nadeau and Bengio, 2003).

    The splits share their images, so more of them do not shrink the error as independent samples would:
    the variance's factor is 1 / splits + test size / training size, not 1 / splits.
    """
    splits = len(values)
    margin = stats.t.ppf(0.975, splits - 1) * values.std() * np.sqrt(1 / splits + 1)
    return values.mean(), values.mean() - margin, values.mean() + margin


def difference(first: pd.Series, second: pd.Series) -> dict[str, float]:
    """The difference of two groups' means, its 95% interval, Cohen's d and Welch's two-sided p."""
    first, second = first.dropna(), second.dropna()
    gap = first.mean() - second.mean()
    result = {"difference": gap, "ci_low": np.nan, "ci_high": np.nan, "cohen_d": np.nan, "p": np.nan}
    # With no spread beyond rounding error there is nothing to test against.
    if min(len(first), len(second)) < 2 or max(first.std(), second.std()) <= 1e-9 * first.abs().mean():
        return result
    test = stats.ttest_ind(first, second, equal_var=False)
    low, high = test.confidence_interval()
    pooled = np.average([first.var(), second.var()], weights=[len(first) - 1, len(second) - 1]) ** 0.5
    return result | {"ci_low": low, "ci_high": high, "cohen_d": gap / pooled, "p": test.pvalue}


def holm(p: pd.Series) -> pd.Series:
    """Holm's adjustment for making all these tests. A test that could not be made stays empty."""
    rising = p.dropna().sort_values()
    return (rising * np.arange(len(rising), 0, -1)).cummax().clip(upper=1).reindex(p.index)
