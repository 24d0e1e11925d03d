"""The training report: how good a run's model is, how it learnt, and where it goes wrong."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from vimem.data.matching import some
from vimem.paths import without_paths
from vimem.report.page import Section, format_cell, lay_out
from vimem.report.pictures import thumbnail_uri
from vimem.report.plots import BLUE, GREY, ORANGE, new_plot
from vimem.report.render import score_decimals, score_format, write_html
from vimem.report.verdict import result_sets, verdict

MODELS = {"val": "This model", "val_bare": "This model, video alone", "ridge": "Ridge regression baseline"}
MEASURES = {"spearman": "Spearman", "pearson": "Pearson", "mse": "Mean squared error"}
MAX_ROWS = 100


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
        without_paths(miss)
        | {"thumbnail": thumbnail_uri(thumbnails[miss["file"]]) if miss["file"] in thumbnails else None}
        for miss in worst_misses(predictions).to_dict("records")
    ]
    sections = [
        *_folds(metrics),
        _predicted(predictions),
        _contributions(metrics),
        _learning(curves, metrics["network_share"]),
        *_attention(metrics),
    ]
    write_html(
        path,
        "training.html",
        title=title,
        metrics=metrics,
        verdict=verdict(metrics),
        models=_models(metrics),
        result_sets=result_sets(metrics),
        judge=verdict,
        measures=MEASURES,
        sections=[lay_out(section) for section in sections],
        misses=misses,
        inputs=[lay_out(section) for section in (Section("Features", table=features), *_findings(metrics))],
        cell=format_cell,
        mse_decimals=score_decimals([predictions["label"].var(ddof=0)]),
        number=score_format(predictions["label"].dropna()),
    )


def _models(metrics: dict[str, Any]) -> dict[str, str]:
    return {prefix: name for prefix, name in MODELS.items() if f"{prefix}_spearman" in metrics}


def _folds(metrics: dict[str, Any]) -> list[Section]:
    folds = pd.DataFrame(metrics["folds"])
    if len(folds) == 1:
        return []
    figures = {name: folds[f"{prefix}_spearman"].astype(float) for prefix, name in _models(metrics).items()}
    text = (
        "Each fold is scored by a model of the other folds, and the correlations above are the means of the folds' "
        "own. The saved model was then fitted on all the clips."
    )
    table = pd.DataFrame({"Fold": folds.index.astype(str), "Clips": folds["val_clips"], **figures})
    return [Section("Spearman by fold", text, table)]


def _findings(metrics: dict[str, Any]) -> list[Section]:
    sets = metrics["duplicates"]
    sections = [
        Section(
            "Near-duplicates",
            f"{sum(map(len, sets))} clips in {len(sets)} sets look like copies of each other. Each set stayed on one "
            "side of every split, so that no clip was scored by a model that had learnt its copy.",
            pd.DataFrame({"Set": [some(files) for files in sets]}),
        ),
        Section("Clips with a note", table=pd.DataFrame(metrics["notes"].items(), columns=["Clip", "Note"])),
        Section("Clips left out", table=pd.DataFrame(metrics["left_out"].items(), columns=["Clip", "Reason"])),
    ]
    return [_shortened(section) for section in sections if section.table is not None and len(section.table)]


def _shortened(section: Section) -> Section:
    if section.table is None or len(section.table) <= MAX_ROWS:
        return section
    text = f"{section.text} These are the first {MAX_ROWS} of {len(section.table):,}; metrics.json lists them all."
    return Section(section.heading, text, section.table[:MAX_ROWS])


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


def _learning(curves: pd.DataFrame, network_share: float) -> Section:
    if curves.empty:
        return Section("Learning curves", "This model is a Gaussian process alone, which has no epochs.")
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
    rest = " The rest comes from the Gaussian process, which has no epochs." if network_share < 1 else ""
    text = (
        f"These curves show the neural network alone, which gives {network_share:.0%} of the saved model's score.{rest}"
        "\n\nOne line for each fold. The inner split is a part of the training clips that is kept back to decide when "
        "to stop. If its loss rises while the training loss falls, the model has begun to overfit."
    )
    return Section("Learning curves of the network", text, figures=[losses, ranking])


def _attention(metrics: dict[str, Any]) -> list[Section]:
    plots = []
    for name, weights in metrics.get("temporal_attention", {}).items():
        plot, axes = new_plot(f"Step of {name}, from the clip's start to its end", "Mean weight")
        axes.bar(range(1, len(weights) + 1), weights, color=BLUE)
        axes.axhline(1 / len(weights), color=GREY, linewidth=1, linestyle="--")
        axes.xaxis.set_major_locator(MaxNLocator(10, integer=True))
        plots.append(plot)
    text = (
        f"The network, which gives {metrics['network_share']:.0%} of the saved model's score, pools a clip's frames "
        "with these weights, averaged here over its training clips. Equal weights lie on the dashed line."
    )
    return [Section("Temporal attention", text, figures=plots)] if plots else []


def _contributions(metrics: dict[str, Any]) -> Section:
    heading = "What each feature contributes"
    columns = {"fall": "contributions", "low": "contributions_low", "high": "contributions_high"}
    falls = pd.DataFrame({name: metrics[key] for name, key in columns.items()}, dtype=float)
    falls = falls.dropna(subset="fall").sort_values("fall")
    if falls.empty:
        return Section(heading, "This run measured no contributions.")
    figure, axes = new_plot("Fall in Spearman when shuffled", "", height_in=0.7 + 0.3 * len(falls))
    axes.barh(falls.index, falls["fall"], height=0.6, color=np.where(falls["low"] > 0, BLUE, GREY))
    axes.hlines(falls.index, falls["low"], falls["high"], color="black", linewidth=1)
    for row, (fall, low, high) in enumerate(falls.to_numpy()):
        label = f"{fall:z.3f}" + ("" if np.isnan(low) else f" ({low:z.3f} to {high:z.3f})")
        axes.text(1.03, row, label, transform=axes.get_yaxis_transform(), va="center", fontsize=9)
    axes.axvline(0, color="black", linewidth=0.8)
    axes.grid(False)
    axes.set_xticks([])
    axes.spines["bottom"].set_visible(False)
    axes.margins(y=0.02)
    figure.subplots_adjust(left=0.3, right=0.7)  # room for the names and the figures
    text = "Its permutation importance: how far the held-out Spearman falls when one feature is shuffled" + (
        ", with its 95% interval. A grey bar's interval reaches zero. "
        if falls["low"].notna().any()
        else ". There is too little data for intervals. "
    )
    text += "Features that carry the same information cover for each other, so each of them shows little."
    return Section(heading, text, figures=[figure])
