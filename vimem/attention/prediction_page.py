"""The page of the prediction analysis."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from vimem.attention.groups import describe_groups
from vimem.model.metrics import MIN_GROUPS
from vimem.report.page import Section, write_page
from vimem.report.plots import BLUE, GREY, new_plot


def write_prediction_page(
    path: Path, summary: pd.DataFrame, splits: pd.DataFrame, groups: np.ndarray, agreement: float | None
) -> None:
    """`agreement` is Spearman's correlation between two groups of people, where the table has two."""
    intro = (
        f"Support vector regression on {len(groups):,} images, over {splits['split'].nunique()} random half splits. "
        f"Each figure is Spearman's correlation on the half that was left out. {describe_groups(groups)}"
    ).strip()
    if agreement is not None:
        intro += (
            " It is trained on one group of people's scores and tested on the other's."
            f" The two groups agree with each other at {agreement:.3f}."
        )
    sets = (
        "Isola's set is GIST, pixel histograms, and SIFT, HOG and self-similarity (SSIM) words. Attention is RARE's "
        "coverage and the 16 numbers of visibility. Low and high are the ends of a 95% interval that allows for the "
        "splits sharing their images. The gain is the difference from Isola's set on the same splits."
    )
    sections = [
        Section("Attention in place of GIST", _verdict(summary.set_index("features").loc["attention for GIST"])),
        Section("Every feature set", sets, summary, [_interval_plot(summary, ["spearman", "low", "high"], "Spearman")]),
        Section(
            "Gain over Isola's set",
            "Where a line crosses zero, these images do not tell the two sets apart.",
            figures=[_interval_plot(_replacements(summary), ["gain", "gain_low", "gain_high"], "Gain in Spearman")],
        ),
    ]
    write_page(path, "Predicting memorability with attention", intro, sections)


def _replacements(summary: pd.DataFrame) -> pd.DataFrame:
    return summary[summary["features"].str.startswith("attention")]


def _verdict(row: pd.Series) -> str:
    finding = "better than" if row.gain_low > 0 else "worse than" if row.gain_high < 0 else "not clearly different from"
    interval = f"a 95% interval from {row.gain_low:+.3f} to {row.gain_high:+.3f}"
    if np.isnan(row.gain_low):
        interval = f"no interval, which takes {MIN_GROUPS} groups of images"
    return (
        f"With the 17 attention numbers in place of GIST's 512, the result is {finding} Isola's set: "
        f"{row.spearman:.3f} against {row.spearman - row.gain:.3f}. That is a gain of {row.gain:+.3f}, with "
        f"{interval}. The paper reports a gain of 2% on its own images."
    )


def _interval_plot(rows: pd.DataFrame, columns: list[str], label: str) -> Figure:
    middle, low, high = rows[columns].to_numpy().T
    figure, axes = new_plot(label, "", height_in=0.7 + 0.32 * len(rows))
    axes.errorbar(middle, rows["features"], xerr=[middle - low, high - middle], fmt="o", color=BLUE, markersize=5)
    axes.axvline(0, color=GREY, linewidth=1, linestyle="--")
    axes.set_ylim(len(rows) - 0.5, -0.5)
    return figure
