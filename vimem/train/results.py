"""Fit and measure a model on loaded data, and write the run's results."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from omegaconf import OmegaConf

from vimem.model.bundle import About, Bundle
from vimem.model.file import FILE_NAME
from vimem.output import whole_file
from vimem.paths import without_paths
from vimem.report.table import write_table
from vimem.report.training import worst_misses, write_training_report
from vimem.report.verdict import figure, verdict, with_interval
from vimem.train.assess import predict_held_out, summarise
from vimem.train.datamodule import ClipDataModule
from vimem.train.fit import Fitted, fit
from vimem.train.sources import GENERATED
from vimem.video.frames import Sampling, Window
from vimem.video.pool import DecoderPool, Job

log = logging.getLogger(__name__)

PREDICTION_COLUMNS = ["file", "score", "low", "high", "bare_score", "label", "fold", "group"]
RESULTS = (FILE_NAME, "predictions.csv", "report.html", "metrics.json")
THUMBNAIL = Sampling((0.5,), (240, 240), fit="whole")


def fit_and_report(data: ClipDataModule, folder: Path, overrides: list[str]) -> dict[str, Any]:
    """Returns what metrics.json holds."""
    config, outputs = data.config, {name: folder / name for name in RESULTS}
    table = data.table.rows

    if config.data.folds is None and len(data.splits) > 1:
        log.info("One split would hold out too little to measure on, so this run cross-validates.")
    parts, curves, inner = [], [], []
    for fold, (training, held_out) in enumerate(data.splits):
        which = f"Fold {fold}: fitting" if len(data.splits) > 1 else "Fitting"
        log.info("%s on %d clips, with %d held out", which, len(training), len(held_out))
        fitted = fit(data, training, folder, f"fold{fold}")
        parts.append(predict_held_out(data, fitted, training, held_out).assign(fold=fold))
        curves.append(fitted.curve.assign(fold=fold))
        inner.append(fitted.inner_spearman)
    if config.refit or len(data.splits) > 1:
        log.info("Fitting the saved model on all %d clips", len(table))
        training = np.arange(len(table))
        fitted = fit(data, training, folder, "all")

    predictions = pd.concat(parts).sort_index()
    predictions = predictions.assign(file=table["file"], label=table["score"], group=data.groups[predictions.index])
    metrics = summarise(predictions) | {
        "inner_spearman": float(np.mean(inner)),
        "network_share": float(fitted.net.dense_shares[0]),
        "task": config.task.name,
        "seed": config.seed,
        "generated": data.table.generated,
        "train_clips": len(training),
        "val_clips": len(predictions),
        "overrides": overrides,
        "features": dict(data.plan.table().to_numpy()),
        "left_out": data.table.left_out,
        "notes": data.loaded.notes,
        "duplicates": data.duplicate_sets(),
        "seen_by_head": data.loaded.seen_by_head,
    }
    metrics = without_paths(metrics)
    predictions = predictions[PREDICTION_COLUMNS]

    _bundle(data, fitted, len(training), folder).save(outputs[FILE_NAME])
    write_table(predictions, outputs["predictions.csv"])
    write_training_report(
        outputs["report.html"],
        title=f"Training run {folder.name}",
        metrics=metrics,
        predictions=predictions,
        curves=pd.concat(curves),
        features=data.plan.table(),
        thumbnails=_thumbnails(table[table["file"].isin(worst_misses(predictions)["file"])]),
    )
    with whole_file(outputs["metrics.json"]) as draft:  # last, as the sign of a finished run
        draft.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    _announce(metrics, folder)
    return metrics


def _bundle(data: ClipDataModule, fitted: Fitted, clips: int, folder: Path) -> Bundle:
    task, generated = data.config.task, data.table.generated
    learnt = "GENERATED clips, and its scores say nothing about people" if generated else "labelled clips"
    score = "the label that it would get" if data.config.data.name == "csv" else task.meaning
    config: Any = OmegaConf.to_container(data.config, resolve=True)
    about = About(
        name=folder.name,
        task=task.name,
        meaning=f"A clip's score estimates {score}. This model learnt from {clips:,} {learnt}.",
        close_gap=fitted.close_gap,
        generated=generated,
        used_other_task=fitted.used_other_task,
        config=config,
    )
    return Bundle(fitted.net, data.plan.computed, data.plan.official, fitted.vocabulary, data.plan.saliency(), about)


def _thumbnails(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    rows = rows.dropna(subset="path")
    pictures: dict[str, np.ndarray] = {}
    with DecoderPool([Job(path, [THUMBNAIL]) for path in rows["path"]]) as pool:
        for number, event in pool:
            if isinstance(event, Window):
                pictures.setdefault(rows["file"].iloc[number], event.frames[THUMBNAIL].pixels[0].copy())
    return pictures


def _announce(metrics: dict[str, Any], folder: Path) -> None:
    folds = metrics["folds"]
    how = f", as the mean of {len(folds)} folds" if len(folds) > 1 else ""
    how += "" if metrics["no_interval"] else ", with 95% intervals"
    log.info("Spearman on %d held-out clips%s:", metrics["val_clips"], how)
    for prefix, label in {"val": "ViMemNet", "val_bare": "  on bare clips", "ridge": "ridge regression"}.items():
        if f"{prefix}_spearman" in metrics:
            log.info("  %-19s%s", label, with_interval(metrics, f"{prefix}_spearman"))
    if len(folds) > 1:
        log.info("  %-19s%s", "ViMemNet by fold", ", ".join(figure(fold["val_spearman"]) for fold in folds))
    log.info(" ".join(verdict(metrics)))
    if metrics["generated"]:
        log.warning(GENERATED)
    log.info("The model, its predictions and a report are in %s", folder)
