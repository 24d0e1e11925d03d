"""Score one predictions file against labels, or compare two."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from vimem.data import layout
from vimem.data.labels import Task, check_names, label_columns, read_labels
from vimem.data.matching import match_names, some
from vimem.data.splits import group_labels
from vimem.data.tables import FILE, Column, possible_names, read_table
from vimem.errors import VimemError
from vimem.evaluate.runs import read_run
from vimem.evaluate.typeset import GENERATED_NOTE, Result
from vimem.model.metrics import METRICS, MIN_GROUPS, compare, measure
from vimem.report.run_file import TASK_WORDS

log = logging.getLogger(__name__)

MIN_CLIPS = 3
# In a run file's order.
_COLUMNS = (FILE, Column("score", "number", aliases=("prediction",)), Column("confidence", required=False))


def evaluate(files: Sequence[Path], labels: Path, task: Task | None = None) -> Result:
    """The metrics of one predictions file, or the paired differences of two, on the clips that all of them have."""
    task = task or _task_of(files)
    if labels.is_dir():
        labels = layout.find_scores(labels) or layout.find_dev_labels(labels)
    labelled = possible_names(labels, label_columns(task))
    tables = [read_table(path, _COLUMNS, clips=labelled, header_optional=True) for path in files]
    rows = read_labels(labels, task, list(tables[0]["file"]))
    scores = np.array(
        [_scores_for(rows["file"], table, path) for table, path in zip(tables, files, strict=True)]
    )  # (files, clips)
    shared = ~np.isnan(scores).any(axis=0)
    rows, scores = rows[shared], scores[:, shared]
    if len(rows) < MIN_CLIPS or rows["score"].nunique() == 1:
        raise VimemError(
            f"{labels} and {' and '.join(map(str, files))} share {len(rows)} scored clips; "
            f"a correlation takes {MIN_CLIPS} or more, whose labels are not all equal"
        )

    groups = group_labels(rows, by_group=True)
    measured = [measure(rows["score"], predicted, groups) for predicted in scores]
    count = len(set(groups))
    drawn = f"{count} groups of clips" if MIN_GROUPS <= count < len(rows) else "clips"
    notes = [f"{len(rows)} clips, against {labels} ({task}). low to high is a 95% bootstrap interval over {drawn}."]
    if len(files) == 1:
        table = _by_metric(measured[0], {"value": "", "low": "_low", "high": "_high"})
    else:
        gaps = compare(rows["score"], scores[0], scores[1], groups)
        table = _by_metric(gaps, {"difference": "", "low": "_low", "high": "_high", "p": "_p"})
        for position, name in enumerate("AB"):
            table.insert(position + 1, name, [measured[position][metric] for metric in METRICS])
        notes.append(f"A is {files[0]} and B is {files[1]}. The difference is A less B, and p is two-sided.")
    if layout.is_generated(labels):
        table["data"] = "generated"
        notes.append(GENERATED_NOTE)
    return Result(table, notes, [*files, labels])


def _task_of(files: Sequence[Path]) -> Task:
    """A run file's name tells its task, and so does the metrics.json beside a run's own predictions."""
    tasks = {task for path in files for task, word in TASK_WORDS.items() if f"_{word}_" in path.name}
    runs = [path.with_name("metrics.json") for path in files if path.name == "predictions.csv"]
    tasks |= {read_run(path).task for path in runs if path.is_file()} & TASK_WORDS.keys()
    if len(tasks) > 1:
        raise VimemError(f"{' and '.join(map(str, files))} are for different tasks; choose the labels with --task")
    return cast(Task, tasks.pop() if tasks else "short_term")


def _scores_for(names: pd.Series, table: pd.DataFrame, path: Path) -> list[float]:
    """The file's score for each labelled clip, or NaN."""
    check_names(path, table["file"])
    scores = dict(zip(table["file"], table["score"], strict=True))
    matches = match_names(names, scores)
    if not matches:
        raise VimemError(f"no clip in {path} has a label: it names {some(scores)}; the labels are for {some(names)}")
    for what, left_out in {
        "Rows with an error in place of a score": list(table["file"][table["score"].isna()]),
        "Predictions without a label": sorted(scores.keys() - matches.values()),
        "Labels without a prediction": [name for name in names if name not in matches],
    }.items():
        if left_out:
            log.warning("%s in %s (%d), left out: %s", what, path, len(left_out), some(left_out))
    return [scores[matches[name]] if name in matches else np.nan for name in names]


def _by_metric(figures: dict[str, float], endings: dict[str, str]) -> pd.DataFrame:
    columns = {name: [figures[metric + ending] for metric in METRICS] for name, ending in endings.items()}
    return pd.DataFrame({"metric": METRICS, **columns})
