"""Collect the metrics of many runs into one table."""

import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from vimem.data.folders import printable
from vimem.data.layout import check_folder
from vimem.errors import VimemError
from vimem.evaluate.typeset import GENERATED_NOTE, Result

log = logging.getLogger(__name__)

_FIGURES = {
    "spearman": "val_spearman",
    "pearson": "val_pearson",
    "mse": "val_mse",
    "bare": "val_bare_spearman",
    "ridge": "ridge_spearman",
}


@dataclass(frozen=True)
class Run:
    path: Path
    setting: tuple[str, ...]  # the overrides, less the seed and the task
    task: str
    seed: int
    generated: bool
    figures: dict[str, float]
    contributions: dict[str, float]


def read_run(path: Path) -> Run:
    """Read a run's metrics.json."""
    try:
        metrics = json.loads(path.read_bytes())
        setting = [word for word in metrics["overrides"] if word.lstrip("+").split("=")[0] not in ("seed", "task")]
        return Run(
            path,
            tuple(sorted(map(printable, setting))),
            str(metrics["task"]),
            int(metrics["seed"]),
            bool(metrics["generated"]),
            {name: float(metrics[key]) for name, key in _FIGURES.items() if metrics.get(key) is not None},
            {name: float(fall) for name, fall in (metrics.get("contributions") or {}).items()},
        )
    except (ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it has no {error}" if isinstance(error, KeyError) else error
        raise VimemError(f"{path} is not the metrics file of a vimem run: {cause}") from error


def settings_table(folders: Sequence[Path]) -> Result:
    """A row for each setting, with the tasks side by side."""
    runs, notes = _collect(folders)
    rows = [labels | run.figures for run, labels in zip(runs, _labels(runs), strict=True)]
    notes.insert(0, "bare is Spearman with the video alone, and ridge is that of the ridge baseline.")
    return Result(_over_seeds(pd.DataFrame(rows), ["setting", "data"]), notes, [run.path for run in runs])


def contributions_table(folders: Sequence[Path]) -> Result:
    """A row for each feature of each setting, the largest contribution first."""
    runs, notes = _collect(folders)
    rows = [
        labels | {"feature": feature, "contribution": fall}
        for run, labels in zip(runs, _labels(runs), strict=True)
        for feature, fall in run.contributions.items()
    ]
    if not rows:
        raise VimemError(f"no run in {', '.join(map(str, folders))} measured its features' contributions")
    table = _over_seeds(pd.DataFrame(rows), ["setting", "data", "feature"])
    first_task = table.filter(regex="contribution$").columns[0]
    table = table.sort_values(["setting", first_task], ascending=[True, False], ignore_index=True)
    notes.insert(0, "A contribution is the fall in held-out Spearman when the feature is shuffled among the clips.")
    return Result(table, notes, [run.path for run in runs])


def _collect(folders: Sequence[Path]) -> tuple[list[Run], list[str]]:
    """The finished runs, and notes on them."""
    paths: dict[Path, Path] = {}  # by their real paths, since one folder may lie inside another
    failed: dict[Path, str] = {}
    for folder in folders:
        check_folder(folder)
        paths |= {path.resolve(): path for path in folder.rglob("metrics.json")}
        trials = [marker.parent for marker in folder.rglob(".hydra")]
        failed |= {trial.resolve(): printable(str(trial)) for trial in trials if not (trial / "metrics.json").exists()}
    notes = [f"Trials that failed or are unfinished ({len(failed)}): {', '.join(sorted(failed.values()))}"] * bool(
        failed
    )
    if not paths:
        raise VimemError(". ".join([f"there is no metrics.json in {', '.join(map(str, folders))}", *notes]))

    newest: dict[tuple, Run] = {}
    for run in map(read_run, sorted(paths.values(), key=lambda path: (path.stat().st_mtime, path))):
        key = (run.setting, run.generated, run.task, run.seed)
        if key in newest:  # counting both would shrink the spread
            log.warning(
                "%s repeats the setting, task and seed of %s, and is used in its place", run.path, newest[key].path
            )
        newest[key] = run
    runs = list(newest.values())
    if shared := _shared(runs):
        notes.insert(0, f"Every run has {' '.join(sorted(shared))}")
    notes.insert(0, "Each figure is the mean over seeds, with the standard deviation where there are several.")
    return runs, notes + [GENERATED_NOTE] * any(run.generated for run in runs)


def _shared(runs: Sequence[Run]) -> set[str]:
    """The overrides that every setting has, where there are several settings to tell apart."""
    settings = {run.setting for run in runs}
    return set.intersection(*map(set, settings)) if len(settings) > 1 else set()


def _labels(runs: Sequence[Run]) -> list[dict[str, object]]:
    shared = _shared(runs)
    return [
        {
            "setting": " ".join(word for word in run.setting if word not in shared) or "default",
            "data": "generated" if run.generated else "",
            "task": run.task,
        }
        for run in runs
    ]


def _over_seeds(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each task, the number of runs and each figure's mean and standard deviation."""
    columns = {}
    for task in sorted(set(rows["task"]), reverse=True):  # short-term first
        seeds = rows[rows["task"] == task].drop(columns="task").groupby(keys)
        columns[f"{task}_runs"] = seeds.size().astype("Int64")
        for figure in rows.columns.drop([*keys, "task"]):
            columns[f"{task}_{figure}"], columns[f"{task}_{figure}_sd"] = seeds[figure].mean(), seeds[figure].std()
    table = pd.DataFrame(columns).sort_index().reset_index()
    return table if table["data"].any() else table.drop(columns="data")
