"""Score held-out clips: with all their inputs, bare, with each feature shuffled, and by ridge regression."""

import math
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.model.inputs import Inputs
from vimem.model.metrics import METRICS, compare, measure, why_no_interval
from vimem.model.ridge import Ridge, fit_ridge
from vimem.train.datamodule import ClipDataModule
from vimem.train.fit import Fitted

SHUFFLED_CLIPS = 500  # fewer held-out clips than this are shuffled several times
SHUFFLED = "shuffled "
MODELS = {"val": "score", "val_bare": "bare_score", "ridge": "ridge"}  # the prefix of its figures, and its column


def predict_held_out(data: ClipDataModule, fitted: Fitted, training: np.ndarray, held_out: np.ndarray) -> pd.DataFrame:
    """A row per held-out clip, indexed by its position in the data's table."""
    net, rows = fitted.net, np.isin(data.clip_of_row, held_out)
    inputs = fitted.inputs[rows].to(data.device)
    points, forked = net.scale(inputs)

    scores = net.score_scaled(points, forked)
    columns = dict(zip(("score", "low", "high"), net.interval(scores, net.variants(inputs)).T, strict=True))
    optional = net.architecture.optional
    bare = net.score_scaled(points.without(optional), forked.without(optional))
    columns["bare_score"] = bare if data.plan.computed else torch.full_like(bare, torch.nan)  # it is the video alone
    generator = torch.Generator().manual_seed(0)
    for shuffle in range(min(5, math.ceil(SHUFFLED_CLIPS / sum(len(part) for _, part in data.splits)))):
        order = torch.randperm(len(inputs), generator=generator)
        for name in inputs.values:
            mixed = (_shuffled(part, name, order) for part in (points, forked))
            columns[f"{SHUFFLED}{name} {shuffle}"] = net.score_scaled(*mixed)

    columns["ridge"] = fit_baseline(data, fitted, training).predict(points)
    table = pd.DataFrame({name: column.cpu().numpy() for name, column in columns.items()})
    return table.groupby(data.clip_of_row[rows]).mean().astype(float)


def fit_baseline(data: ClipDataModule, fitted: Fitted, training: np.ndarray) -> Ridge:
    clips = data.clip_of_row[np.isin(data.clip_of_row, training)]
    labels = torch.tensor(data.table.rows["score"].to_numpy()[clips], dtype=torch.float32, device=data.device)
    return fit_ridge(fitted.points, labels, torch.tensor(data.groups[clips], device=data.device))


def summarise(predictions: pd.DataFrame) -> dict[str, Any]:
    """The figures of metrics.json, from held-out predictions with a `label`, `group` and `fold`. None is no figure."""
    labels, scores = predictions["label"], predictions["score"]
    design = {"groups": predictions["group"], "folds": predictions["fold"]}
    models = {prefix: column for prefix, column in MODELS.items() if predictions[column].notna().all()}
    metrics: dict[str, Any] = {}
    for prefix, column in models.items():
        metrics |= _named(prefix, measure(labels, predictions[column], **design))
    metrics |= _named("over_ridge", compare(labels, scores, predictions["ridge"], **design))
    metrics["val_coverage"] = float(labels.between(predictions["low"], predictions["high"]).mean())
    metrics["no_interval"] = why_no_interval(predictions["group"]) or None

    metrics["folds"] = []
    for _, fold in predictions.groupby("fold"):
        metrics["folds"].append(figures := {"val_clips": len(fold)})
        for prefix, column in models.items():
            measured = measure(fold["label"], fold[column], groups=np.zeros(len(fold)))  # one group gets no interval
            figures |= _named(prefix, {name: measured[name] for name in METRICS})

    falls = {}
    for name in dict.fromkeys(column.split()[1] for column in predictions if column.startswith(SHUFFLED)):
        falls[name] = _named("fall", compare(labels, scores, predictions.filter(like=f"{SHUFFLED}{name} ").T, **design))
    for end in ("", "_low", "_high"):
        metrics[f"contributions{end}"] = {name: fall[f"fall_spearman{end}"] for name, fall in falls.items()}
    return metrics


def _named(prefix: str, figures: dict[str, float]) -> dict[str, Any]:
    return {f"{prefix}_{name}": None if math.isnan(value) else value for name, value in figures.items()}


def _shuffled(inputs: Inputs, name: str, order: Tensor) -> Inputs:
    parts = (inputs.values, inputs.present)
    return Inputs(*({key: value[order] if key == name else value for key, value in part.items()} for part in parts))
