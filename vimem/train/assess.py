"""Score held-out clips: with all their inputs, bare, with each feature permuted, and by ridge regression."""

import math
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor

from vimem.model.inputs import Inputs
from vimem.model.metrics import METRICS, compare, measure, why_no_interval
from vimem.model.ridge import Ridge, fit_ridge
from vimem.train.examples import label_columns
from vimem.train.module import ViMemModule

SHUFFLED_CLIPS = 500  # fewer held-out clips than this are shuffled several times
SHUFFLED = "shuffled "
MODELS = {"val": "score", "val_bare": "bare_score", "ridge": "ridge"}  # the prefix of its figures, and its column


@torch.no_grad()
def predict_held_out(module: ViMemModule, clips: np.ndarray, shuffles: int = 0) -> list[pd.DataFrame]:
    """For each task, a row per clip, indexed by its position in the data's table."""
    net, dataset = module.net, module.data.dataset
    rows = dataset.rows_of(clips)
    inputs = module.inputs_of(rows)
    scores = net.score(inputs)
    columns = dict(zip(("score", "low", "high"), net.interval(scores, net.variants(inputs)).unbind(1), strict=True))
    columns["bare_score"] = net.score(inputs.without(module.bare)) if dataset.plan.reads_video else torch.nan * scores
    generator = torch.Generator().manual_seed(0)
    for shuffle in range(shuffles):
        order = torch.randperm(len(inputs), generator=generator)
        columns |= {f"{SHUFFLED}{name} {shuffle}": net.score(_shuffled(inputs, name, order)) for name in inputs.values}
    columns["ridge"] = torch.stack([ridge.predict(net.points(inputs)) for ridge in fit_baselines(module)], 1)

    tables = []
    for task, label in enumerate(label_columns(dataset)):
        table = module.data.examples.by_clip({name: one[:, task].cpu().numpy() for name, one in columns.items()}, rows)
        known = dataset.table.rows
        tables.append(table.assign(file=known["file"], label=known[label], group=dataset.groups[table.index]))
    return tables


def fit_baselines(module: ViMemModule) -> list[Ridge]:
    """For each task, on the frozen features."""
    examples, rows, device = module.data.examples, module.data.rows.fitted, module.device
    points, groups = module.net.points(examples.scaled[rows].to(device)), examples.tasks[0].group[rows].to(device)
    return [fit_ridge(points, labels, groups) for labels in examples.labels[rows].to(device).T]


@torch.no_grad()
def mean_attention(module: ViMemModule, clips: np.ndarray) -> dict[str, np.ndarray]:
    """The weight that the network gives each step of each sequence, averaged over these clips."""
    if module.net.dense is None:
        return {}
    values, rows = module.data.examples.scaled.values, module.data.dataset.rows_of(clips)
    forks: Any = module.net.dense.temporal
    return {name: forks[name].attention(values[name][rows].to(module.device)).mean(0).cpu().numpy() for name in forks}


def shuffle_count(clips: int) -> int:
    return min(5, math.ceil(SHUFFLED_CLIPS / clips))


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


def summarise_test(predictions: pd.DataFrame) -> dict[str, Any]:
    """The same figures for the test clips, each with `test_` at its start."""
    figures = summarise(predictions.assign(fold=0))
    kept = {name: value for name, value in figures.items() if not name.startswith(("folds", "contributions"))}
    return {f"test_{name.removeprefix('val_')}": value for name, value in kept.items()} | {
        "test_clips": len(predictions)
    }


def _named(prefix: str, figures: dict[str, float]) -> dict[str, Any]:
    return {f"{prefix}_{name}": None if math.isnan(value) else value for name, value in figures.items()}


def _shuffled(inputs: Inputs, name: str, order: Tensor) -> Inputs:
    parts = (inputs.values, inputs.present)
    return Inputs(*({key: value[order] if key == name else value for key, value in part.items()} for part in parts))
