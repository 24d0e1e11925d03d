"""Find finished runs, and read what each one measured and on what."""

import json
import logging
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Any

import pandas as pd
import yaml

from vimem.data.folders import printable
from vimem.data.layout import check_folder
from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError
from vimem.evaluate import paper
from vimem.train import find_current

log = logging.getLogger(__name__)

FIGURES = {
    "spearman": "val_spearman",
    "pearson": "val_pearson",
    "mse": "val_mse",
    "bare": "val_bare_spearman",
    "ridge": "ridge_spearman",
    "test_spearman": "test_spearman",
    "test_pearson": "test_pearson",
    "test_mse": "test_mse",
}
_NO_SETTING = ("seed", "task", "resume")
_HELD_OUT = (FILE, Column("label", "number", required=False), Column("fold", required=False))


@dataclass(frozen=True)
class Run:
    """Runs are averaged only if they agree in `setting`, `without`, `data` and `split`."""

    path: Path
    setting: tuple[str, ...]  # the overrides, less the seed and the task
    without: tuple[str, ...]  # the features that its setting names, and that it did not have
    data: str
    split: str
    task: str
    seed: int
    generated: bool
    figures: dict[str, float]
    contributions: dict[str, dict[str, float]]  # by feature: contribution, and any low and high
    labels: dict[str, float]  # of the held-out clips
    config: list[Any]  # its data, features and model in full, since the overrides have only the last name of a path


def read_run(path: Path) -> list[Run]:
    """Read a run's metrics.json, and its config and predictions where they lie beside it. Each task gets a Run."""
    predictions, config_file = path.with_name("predictions.csv"), path.parent / ".hydra/config.yaml"
    try:
        metrics = json.loads(path.read_bytes())
        config = yaml.safe_load(config_file.read_bytes()) if config_file.is_file() else {}
        held_out = read_table(predictions, _HELD_OUT) if predictions.is_file() else pd.DataFrame()
        held_out = held_out.reindex(columns=[column.name for column in _HELD_OUT]).dropna()
        setting = [word for word in metrics["overrides"] if word.lstrip("+").split("=")[0] not in _NO_SETTING]
        folds = len(metrics.get("folds", ())) or held_out["fold"].nunique()
        run = Run(
            path,
            tuple(sorted(map(printable, setting))),
            _missing_features(metrics.get("features"), paper.model_name(setting)),
            _data(metrics, config, folds),
            _split(metrics, config, folds),
            str(metrics["task"]),
            int(metrics["seed"]),
            bool(metrics["generated"]),
            _figures(metrics),
            _contributions(metrics),
            dict(zip(held_out["file"], held_out["label"], strict=True)),
            [config.get(section) for section in ("data", "features", "model")],
        )
        if run.task != "both":
            return [run]
        run, second = replace(run, setting=(*run.setting, "task=both"), task="short_term"), metrics["long_term"]
        return [
            run,
            replace(run, task="long_term", figures=_figures(second), contributions=_contributions(second), labels={}),
        ]
    except (ValueError, KeyError, TypeError, AttributeError, yaml.YAMLError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise VimemError(f"{path} is not the metrics file of a vimem run: {cause}") from error


def find_runs(folders: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The finished runs below the folders, and a note on any others."""
    paths: dict[Path, Path] = {}  # by their real paths, since one folder may lie inside another
    failed: dict[Path, str] = {}
    for folder in folders:
        check_folder(folder)
        paths |= {path.resolve(): path for path in find_current(folder, "metrics.json")}
        trials = [marker.parent for marker in find_current(folder, ".hydra")]
        failed |= {trial.resolve(): printable(str(trial)) for trial in trials if not (trial / "metrics.json").exists()}
    named = ", ".join(sorted(failed.values()))
    notes = [f"Trials that failed or are unfinished ({len(failed)}): {named}"] if failed else []
    if not paths:
        raise VimemError(". ".join([f"there is no metrics.json in {', '.join(map(str, folders))}", *notes]))

    newest: dict[tuple, Run] = {}
    oldest_first = sorted(paths.values(), key=lambda path: (path.stat().st_mtime, path))
    for run in _with_configs_told_apart(_with_labels_told_apart(chain(*map(read_run, oldest_first)))):
        key = (run.setting, run.without, run.data, run.split, run.task, run.seed)
        if key in newest:  # counting both would shrink the spread
            log.warning(
                "%s repeats the setting, task and seed of %s, and is used in its place", run.path, newest[key].path
            )
        newest[key] = run
    return list(newest.values()), notes


def _figures(metrics: dict[str, Any]) -> dict[str, float]:
    return {name: float(metrics[key]) for name, key in FIGURES.items() if metrics.get(key) is not None}


def _missing_features(sources: dict[str, str] | None, model: str) -> tuple[str, ...]:
    if sources is None:
        return ()
    used = {name for name, source in sources.items() if not source.startswith("left out")}
    return tuple(name for name in dict.fromkeys([*paper.features_of(model), *sorted(sources)]) if name not in used)


def _data(metrics: dict[str, Any], config: dict[str, Any], folds: int) -> str:
    if metrics["generated"]:
        return "generated"
    if "train_clips" not in metrics:
        return ""
    saw_all = (
        folds > 1 or config.get("refit") or metrics.get("given_splits") == ["test"]
    )  # train_clips is that of the saved model
    return f"{metrics['train_clips'] + (0 if saw_all else metrics['val_clips']):,} clips"


def _split(metrics: dict[str, Any], config: dict[str, Any], folds: int) -> str:
    data, parts = config.get("data", {}), []
    given = metrics.get("given_splits", [])
    test = f", {metrics['test_clips']:,} test clips" if "test" in given else ""
    if "val" in given and folds == 1:
        return f"the given validation clips{test}"
    if folds > 1:
        parts.append(f"{folds} folds" if "folds" in metrics else f"{folds} folds pooled")
    elif "val_fraction" in data:
        parts.append(f"{100 * data['val_fraction']:g}% held out")
    if "grouped" in data:
        parts.append("by group" if data["grouped"] else "at random")
    return " ".join(parts) + test


def _contributions(metrics: dict[str, Any]) -> dict[str, dict[str, float]]:
    figures: dict[str, dict[str, float]] = defaultdict(dict)
    for name, ending in {"contribution": "", "low": "_low", "high": "_high"}.items():
        for feature, value in (metrics.get(f"contributions{ending}") or {}).items():
            if value is not None:
                figures[feature][name] = float(value)
    return dict(figures)


def _with_labels_told_apart(runs: Iterable[Run]) -> Iterable[Run]:
    """Number the data of runs that gave one clip two labels, as after an edit."""
    versions: dict[tuple[str, str], list[dict[str, float]]] = defaultdict(list)
    for run in runs:
        seen = versions[run.task, run.data]
        agrees = [all(known.get(file, label) == label for file, label in run.labels.items()) for known in seen]
        if not any(agrees):
            seen.append({})
        number = [*agrees, True].index(True)
        seen[number] |= run.labels
        yield replace(run, data=f"{run.data}, labels {number + 1}") if number else run


def _with_configs_told_apart(runs: Iterable[Run]) -> Iterable[Run]:
    """Number the settings that read the same and are not, as with two folders of one name or a changed default."""
    versions: dict[tuple, list[list[Any]]] = defaultdict(list)
    for run in runs:
        seen = versions[run.setting, run.without, run.data, run.split]
        if run.config not in seen:
            seen.append(run.config)
        number = seen.index(run.config)
        yield replace(run, setting=(*run.setting, f"(config {number + 1})")) if number else run
