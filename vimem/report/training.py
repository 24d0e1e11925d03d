"""The training report: how good a run's model is, how it learnt, and where it goes wrong."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from vimem.report.page import Section, format_cell, lay_out
from vimem.report.pictures import thumbnail_uri
from vimem.report.plots import BLUE, GREY, ORANGE, new_plot
from vimem.report.render import score_decimals, score_format, write_html

MODELS = {"val": "This model", "val_bare": "This model, video alone", "ridge": "Ridge regression baseline"}
MEASURES = {"spearman": "Spearman", "pearson": "Pearson", "mse": "Mean squared error"}


def worst_misses(predictions: pd.DataFrame, count: int = 12) -> pd.DataFrame:
    """The rows whose score is furthest from their label, worst first."""
    misses = (predictions["score"] - predictions["label"]).abs().reset_index(drop=True)
    return predictions.iloc[misses.dropna().nlargest(count).index]


def write_training_report(
    path: Path,
    *,
    title: str,
    metrics: dict[str, Any],
    predictions: pd.DataFrame,
    curves: pd.DataFrame,
    features: pd.DataFrame,
    thumbnails: dict[str, np.ndarray],
) -> None:
    misses = [
        {**miss, "thumbnail": thumbnail_uri(thumbnails[miss["file"]]) if miss["file"] in thumbnails else None}
        for miss in worst_misses(predictions).to_dict("records")
    ]
    sections = [_predicted(predictions), _learning(curves), _contributions(metrics["contributions"])]
    write_html(
        path,
        "training.html",
        title=title,
        metrics=metrics,
        models={prefix: name for prefix, name in MODELS.items() if f"{prefix}_spearman" in metrics},
        measures=MEASURES,
        sections=[lay_out(section) for section in sections],
        misses=misses,
        features=lay_out(Section("Features", table=features)),
        cell=format_cell,
        mse_decimals=score_decimals([predictions["label"].var(ddof=0)]),
        number=score_format(predictions["label"].dropna()),
    )


def _predicted(predictions: pd.DataFrame) -> Section:
    labels, scores = predictions["label"], predictions["score"]
    figure, axes = new_plot("True score", "Predicted score")
    crowding = np.clip(np.sqrt(len(predictions) / 100), 1, 5)
    axes.scatter(labels, scores, s=22 / crowding, alpha=0.8 / crowding, color=BLUE, linewidths=0, rasterized=True)
    span = [min(labels.min(), scores.min()), max(labels.max(), scores.max())]
    axes.plot(span, span, color=GREY, linewidth=1, linestyle="--")

    errors, axes = new_plot("Predicted minus true", "Clips")
    axes.hist((scores - labels).dropna(), bins="rice", color=BLUE, rwidth=0.88)
    axes.axvline(0, color=GREY, linewidth=1, linestyle="--")
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    text = "Each dot is a held-out clip. A perfect model would put every clip on the dashed lines."
    return Section("Predicted against true scores", text, figures=[figure, errors])


def _learning(curves: pd.DataFrame) -> Section:
    if curves.empty:
        return Section("Learning curves", "This run recorded no epochs.")
    losses, loss_axes = new_plot("Epoch", "Loss")
    ranking, ranking_axes = new_plot("Epoch", "Spearman on the inner split")
    for _, fold in curves.groupby("fold"):
        style: dict[str, Any] = {"linewidth": 1.3, "alpha": 0.85, "marker": "o", "markersize": 3, "markevery": [-1]}
        loss_axes.plot(fold["epoch"], fold["train_loss"], color=BLUE, **style)
        loss_axes.plot(fold["epoch"], fold["inner_loss"], color=ORANGE, **style)
        ranking_axes.plot(fold["epoch"], fold["inner_spearman"], color=ORANGE, **style)
    loss_axes.legend(["Training", "Inner split"], frameon=False, fontsize=9, ncols=2, loc=(0, 1))
    for axes in (loss_axes, ranking_axes):
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
    text = (
        "One line for each fold. The inner split is a part of the training clips that is kept back to decide when to "
        "stop. If its loss rises while the training loss falls, the model has begun to overfit."
    )
    return Section("Learning curves", text, figures=[losses, ranking])


def _contributions(contributions: dict[str, float]) -> Section:
    heading = "What each feature contributes"
    falls = pd.Series(contributions, dtype=float).dropna().sort_values()
    if falls.empty:
        return Section(heading, "This run measured no contributions.")
    figure, axes = new_plot("Fall in Spearman when shuffled", "", height_in=0.7 + 0.3 * len(falls))
    bars = axes.barh(falls.index, falls, height=0.6, color=[BLUE if fall >= 0 else ORANGE for fall in falls])
    for bar, fall in zip(bars, falls, strict=True):  # to the right even of a negative bar, clear of the names
        end = (max(fall, 0), bar.get_center()[1])
        axes.annotate(f"{fall:z.3f}", end, xytext=(4, 0), textcoords="offset points", va="center", fontsize=9)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(False)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    axes.margins(x=0.15, y=0.02)
    figure.subplots_adjust(left=0.3)  # room for the names
    text = (
        "How far the held-out Spearman falls when one feature is shuffled. "
        "Features that carry the same information cover for each other, so each of them shows little."
    )
    return Section(heading, text, figures=[figure])
