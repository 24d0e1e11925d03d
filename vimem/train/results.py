"""Fit and measure a model on loaded data, and write the run's results."""

import json
import logging
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from vimem.model.file import FILE_NAME
from vimem.output import whole_file
from vimem.paths import without_paths
from vimem.report.table import write_table
from vimem.report.training import worst_misses, write_training_report
from vimem.report.verdict import figure, result_sets, verdict, with_interval
from vimem.train.assess import mean_attention, predict_held_out, shuffle_count, summarise, summarise_test
from vimem.train.dataset import Dataset
from vimem.train.sources import GENERATED
from vimem.train.trainer import fit
from vimem.video.frames import Sampling, Window
from vimem.video.pool import DecoderPool, Job

log = logging.getLogger(__name__)

PER_TASK = ["score", "low", "high", "bare_score", "label"]
PREDICTION_COLUMNS = ["file", *PER_TASK, "fold", "group"]
RESULTS = (FILE_NAME, "predictions.csv", "test_predictions.csv", "report.html", "metrics.json")
THUMBNAIL = Sampling((0.5,), (240, 240), fit="whole")


def fits_of(dataset: Dataset) -> dict[str, np.ndarray]:
    """The training clips of each fit, by its name. The last one's model is saved."""
    fits = {f"fold{fold}": training for fold, (training, _) in enumerate(dataset.splits)}
    # Where only the test clips are given, the others were all meant for training.
    only_test_given = len(dataset.test) and not (dataset.table.rows["split"] == "val").any()
    return fits | {"all": dataset.all_but_test} if dataset.config.refit or len(fits) > 1 or only_test_given else fits


def fit_and_report(dataset: Dataset, folder: Path, overrides: list[str]) -> dict[str, Any]:
    """Returns what metrics.json holds."""
    config, outputs = dataset.config, {name: folder / name for name in RESULTS}
    if config.data.folds is None and len(dataset.splits) > 1:
        log.info("One split would hold out too little to measure on, so this run cross-validates.")
    parts, curves, inner = [], [], []
    shuffles = shuffle_count(sum(len(held_out) for _, held_out in dataset.splits))
    for fold, (name, training) in enumerate(fits_of(dataset).items()):
        if name == "all":
            log.info(
                "Fitting the saved model on all %d clips%s",
                len(training),
                " but the test ones" * bool(len(dataset.test)),
            )
            module = fit(dataset, training, folder, name)
            break
        held_out = dataset.splits[fold][1]
        which = f"Fold {fold}: fitting" if len(dataset.splits) > 1 else "Fitting"
        log.info("%s on %d clips, with %d held out", which, len(training), len(held_out))
        module = fit(dataset, training, folder, name)
        assert module.calibration is not None
        parts.append([table.assign(fold=fold) for table in predict_held_out(module, held_out, shuffles)])
        curves.append(pd.DataFrame(module.curve).assign(fold=fold))
        inner.append(module.calibration.val_spearman)

    predictions = [pd.concat(folds).sort_index() for folds in zip(*parts, strict=True)]  # for each task
    tests = predict_held_out(module, dataset.test) if len(dataset.test) else []
    figures = [
        summarise(table)
        | (summarise_test(tests[task]) if tests else {})
        | {"network_share": float(module.net.dense_shares[0, task])}
        for task, table in enumerate(predictions)
    ]
    metrics = figures[0] | {"long_term": figures[-1]} if len(figures) > 1 else figures[0]
    metrics |= {
        "inner_spearman": float(np.mean(inner)),
        "task": config.task.name,
        "seed": config.seed,
        "generated": dataset.table.generated,
        "train_clips": len(training),
        "val_clips": len(predictions[0]),
        "given_splits": [split for split in ("val", "test") if (dataset.table.rows["split"] == split).any()],
        "overrides": overrides,
        "features": dict(dataset.plan.table().to_numpy()),
        "temporal_attention": {name: weights.tolist() for name, weights in mean_attention(module, training).items()},
        "left_out": dataset.table.left_out,
        "notes": dataset.loaded.notes,
        "duplicates": dataset.duplicate_sets(),
        "seen_by_head": dataset.loaded.seen_by_head,
    }
    metrics, table = without_paths(metrics), dataset.table.rows

    module.save(outputs[FILE_NAME])
    write_table(_side_by_side(predictions), outputs["predictions.csv"])
    if tests:
        write_table(_side_by_side(tests), outputs["test_predictions.csv"])
    write_training_report(
        outputs["report.html"],
        title=f"Training run {folder.name}",
        metrics=metrics,
        predictions=predictions[0],
        curves=pd.concat(curves).rename(columns={"loss": "inner_loss", "spearman": "inner_spearman"}),
        features=dataset.plan.table(),
        thumbnails=_thumbnails(table[table["file"].isin(worst_misses(predictions[0])["file"])]),
    )
    with whole_file(outputs["metrics.json"]) as draft:  # last, as the sign of a finished run
        draft.write_text(json.dumps(metrics, indent=2, allow_nan=False) + "\n", encoding="utf-8")
    _announce(metrics, folder)
    return metrics


def _side_by_side(tasks: list[pd.DataFrame]) -> pd.DataFrame:
    first = tasks[0][[name for name in PREDICTION_COLUMNS if name in tasks[0]]]
    return pd.concat([first, *(table[PER_TASK].add_prefix("long_term_") for table in tasks[1:])], axis=1)


def _thumbnails(rows: pd.DataFrame) -> dict[str, np.ndarray]:
    rows = rows.dropna(subset="path")
    pictures: dict[str, np.ndarray] = {}
    with DecoderPool([Job(path, [THUMBNAIL]) for path in rows["path"]]) as pool:
        for number, event in pool:
            if isinstance(event, Window):
                pictures.setdefault(rows["file"].iloc[number], event.frames[THUMBNAIL].pixels[0].copy())
    return pictures


def _announce(metrics: dict[str, Any], folder: Path) -> None:
    for title, figures in result_sets(metrics).items():
        folds = figures.get("folds", [])
        how = f", as the mean of {len(folds)} folds" if len(folds) > 1 else ""
        how += "" if figures["no_interval"] else ", with 95% intervals"
        log.info("Spearman on %d %s%s:", figures["val_clips"], title, how)
        for prefix, label in {"val": "ViMemNet", "val_bare": "  on bare clips", "ridge": "ridge regression"}.items():
            if f"{prefix}_spearman" in figures:
                log.info("  %-19s%s", label, with_interval(figures, f"{prefix}_spearman"))
        if len(folds) > 1:
            log.info("  %-19s%s", "ViMemNet by fold", ", ".join(figure(fold["val_spearman"]) for fold in folds))
        log.info(" ".join(verdict(figures)))
    if metrics["generated"]:
        log.warning(GENERATED)
    log.info("The model, its predictions and a report are in %s", folder)
