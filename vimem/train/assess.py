"""Score held-out clips: with all their inputs, bare, with each feature shuffled, and by ridge regression."""

import math

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.model.inputs import Inputs
from vimem.model.metrics import measure, spearman
from vimem.model.ridge import fit_ridge
from vimem.train.datamodule import ClipDataModule
from vimem.train.fit import Fitted

SHUFFLED_CLIPS = 500  # fewer held-out clips than this are shuffled several times
SHUFFLED = "shuffled "


def predict_held_out(data: ClipDataModule, fitted: Fitted, training: np.ndarray, held_out: np.ndarray) -> pd.DataFrame:
    """A row per held-out clip, indexed by its position in the data's table."""
    net, rows = fitted.net, np.isin(data.clip_of_row, held_out)
    inputs = fitted.inputs[rows].to(data.device)
    points, forked = net.scale(inputs)

    scores = net.score_scaled(points, forked)
    columns = dict(zip(("score", "low", "high"), net.interval(scores, net.variants(inputs)).T, strict=True))
    optional = net.architecture.optional
    columns["bare_score"] = net.score_scaled(points.without(optional), forked.without(optional))
    generator = torch.Generator().manual_seed(0)
    for shuffle in range(min(5, math.ceil(SHUFFLED_CLIPS / sum(len(part) for _, part in data.splits)))):
        order = torch.randperm(len(inputs), generator=generator)
        for name in inputs.values:
            mixed = (_shuffled(part, name, order) for part in (points, forked))
            columns[f"{SHUFFLED}{name} {shuffle}"] = net.score_scaled(*mixed)

    labels = data.table.rows["score"].to_numpy()[data.clip_of_row[np.isin(data.clip_of_row, training)]]
    columns["ridge"] = fit_ridge(fitted.points, scores.new_tensor(labels)).predict(points)
    table = pd.DataFrame({name: column.cpu().numpy() for name, column in columns.items()})
    return table.groupby(data.clip_of_row[rows]).mean().astype(float)


def summarise(predictions: pd.DataFrame, groups: np.ndarray) -> dict[str, float | dict[str, float]]:
    """The figures of metrics.json, from held-out predictions with a `label` column."""
    labels = predictions["label"].to_numpy()
    metrics: dict[str, float | dict[str, float]] = {}
    for prefix, column in {"val": "score", "val_bare": "bare_score", "ridge": "ridge"}.items():
        figures = measure(labels, predictions[column].to_numpy(), groups[predictions.index])
        metrics |= {f"{prefix}_{name}": value for name, value in figures.items()}
    metrics["val_coverage"] = float(predictions["label"].between(predictions["low"], predictions["high"]).mean())

    whole = spearman(labels, predictions["score"].to_numpy())
    falls: dict[str, list[float]] = {}
    for column in predictions.columns[predictions.columns.str.startswith(SHUFFLED)]:
        falls.setdefault(column.split()[1], []).append(whole - spearman(labels, predictions[column].to_numpy()))
    return metrics | {"contributions": {name: float(np.mean(values)) for name, values in falls.items()}}


def _shuffled(inputs: Inputs, name: str, order: Tensor) -> Inputs:
    parts = (inputs.values, inputs.present)
    return Inputs(*({key: value[order] if key == name else value for key, value in part.items()} for part in parts))
