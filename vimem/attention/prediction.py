"""Do 17 attention numbers predict memorability as well as GIST's 512? The paper's Tables 1 and 2."""

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from vimem.attention.files import check_page, read_halves, read_scored_images, write_tables
from vimem.attention.groups import find_groups
from vimem.attention.kernels import feature_kernels
from vimem.attention.prediction_page import write_prediction_page
from vimem.attention.regression import HalfSplit, fit_and_predict, half_split
from vimem.attention.statistics import mean_over_splits
from vimem.attention.workers import in_parallel
from vimem.errors import VimemError
from vimem.model.metrics import spearman

FEWEST_IMAGES = 20  # which leaves three in an inner fold
MOST_IMAGES = 10_000  # the kernels' memory grows with the square
BASELINE = "Isola's set"
FEATURE_SETS = {
    "coverage alone": ("coverage",),
    "visibility alone": ("visibility",),
    BASELINE: ("gist", "pixels", "sift", "hog", "ssim"),
    "attention for GIST": ("attention", "pixels", "sift", "hog", "ssim"),
    "attention for GIST, no pixels": ("attention", "sift", "hog", "ssim"),
    "attention for GIST, no SIFT": ("attention", "pixels", "hog", "ssim"),
    "attention for GIST, no HOG": ("attention", "pixels", "sift", "ssim"),
    "attention for GIST, no SSIM": ("attention", "pixels", "sift", "hog"),
}


class PredictionTables(NamedTuple):
    summary: pd.DataFrame  # a row per feature set: spearman, low, high, gain, gain_low, gain_high
    splits: pd.DataFrame  # a row per split and feature set: spearman, and the settings that were chosen


def compare_features(
    data: str | Path, *, splits: int = 25, seed: int = 0, output: str | Path | None = None
) -> PredictionTables:
    """Score each feature set on random half splits of `data`, a table of scores or the folder of a scores.csv."""
    if splits < 2 or not 0 <= seed < 2**32:
        raise VimemError(f"there must be 2 or more splits and a seed from 0 to 2**32 - 1, not {splits} and {seed}")
    table, images = read_scored_images(Path(data))
    halves = read_halves(table, images["file"])
    if not FEWEST_IMAGES <= len(images) <= MOST_IMAGES:
        raise VimemError(f"{table} has {len(images)} images; this analysis takes {FEWEST_IMAGES} to {MOST_IMAGES:,}")
    page = check_page(output, "prediction", PredictionTables._fields, [table])

    paths = images["path"].tolist()
    groups = find_groups(images, paths)
    try:
        half_splits = [half_split(groups, int(own)) for own in np.random.default_rng(seed).integers(2**32, size=splits)]
    except VimemError as error:
        raise VimemError(
            f"{table}: the images form {len(set(groups))} groups, the largest of {np.bincount(groups).max()}, which "
            "is too few or too uneven to split in halves and then in folds; add unrelated images"
        ) from error
    scores = (images[["score", "score"]] if halves is None else halves).to_numpy().T
    results = score_splits(feature_kernels(paths, seed), scores, half_splits)
    tables = PredictionTables(summarise(results, len(set(groups))), results)
    if page:
        write_tables(page, tables._asdict())
        write_prediction_page(page, tables.summary, results, groups, None if halves is None else spearman(*scores))
    return tables


def score_splits(kernels: dict[str, np.ndarray], scores: np.ndarray, splits: list[HalfSplit]) -> pd.DataFrame:
    """`scores` is (2, images): those of two groups of people, which take turns to train and to test."""

    def score(job: tuple[int, str]) -> dict[str, Any]:
        number, name = job
        split = splits[number]
        fit = fit_and_predict(kernels, FEATURE_SETS[name], split, scores[number % 2, split.train])
        correlation = spearman(fit.predictions, scores[1 - number % 2, split.test])
        return {"split": number + 1, "features": name, "spearman": correlation, "cost": fit.cost, "gamma": fit.gamma}

    jobs = [(number, name) for number in range(len(splits)) for name in FEATURE_SETS]
    return pd.DataFrame(in_parallel(score, jobs, "SVR", "fit"))


def summarise(results: pd.DataFrame, groups: int) -> pd.DataFrame:
    """The gain is over the baseline on the same split, so what the splits share cancels."""
    by_split = results.pivot(index="split", columns="features", values="spearman")
    rows = [
        (
            name,
            *mean_over_splits(by_split[name], groups),
            *mean_over_splits(by_split[name] - by_split[BASELINE], groups),
        )
        for name in FEATURE_SETS
    ]
    return pd.DataFrame(rows, columns=["features", "spearman", "low", "high", "gain", "gain_low", "gain_high"])
