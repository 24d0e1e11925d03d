"""Score one predictions file against labels, or compare two."""

import logging
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd

from vimem.data import layout
from vimem.data.captions import captions_for
from vimem.data.labels import GROUP, Task, check_names, label_columns, read_labels, real_groups
from vimem.data.matching import match_names, some
from vimem.data.splits import group_labels
from vimem.data.tables import FILE, Column, has_columns, possible_names, read_table
from vimem.errors import VimemError
from vimem.evaluate.runs import read_run
from vimem.evaluate.typeset import GENERATED_NOTE, Narrow, Result, as_text
from vimem.model.metrics import METRICS, compare, measure, why_no_interval
from vimem.report.run_file import TASK_WORDS

log = logging.getLogger(__name__)

MIN_CLIPS = 3
_SCORE = Column("score", "number", aliases=("prediction", "predicted", "predicted_score"))
_LONG_TERM = Column("long_term_score", "number")
_COLUMNS = (FILE, _SCORE, Column("fold", required=False), GROUP)
_RUN_FILE_COLUMNS = (FILE, _SCORE, Column("confidence", required=False))


def evaluate(files: Sequence[Path], labels: Path, task: Task | None = None, captions: Path | None = None) -> Result:
    """The metrics of one predictions file, or the paired differences of two, on the clips that all of them have."""
    task, root = task or _task_of(files), labels if labels.is_dir() else None
    if root:
        labels = layout.find_scores(root) or layout.find_dev_labels(root)
    labelled = possible_names(labels, label_columns(task))
    tables = [_read_predictions(path, labelled, task) for path in files]
    rows = read_labels(labels, task, list(tables[0]["file"]))
    if captions := captions or layout.find_captions_near(labels, root, rows["file"]):
        rows["captions"] = captions_for(list(rows["file"]), captions)
    tables = [_in_order_of(rows["file"], table, path) for table, path in zip(tables, files, strict=True)]

    # Before any clip is left out, since a clip with no prediction may be what connects two others.
    groups = group_labels(rows, by_group=True)
    for table in tables:
        groups = group_labels(rows.assign(group=table["group"].to_numpy()), by_group=True, duplicates=groups)
    shared = np.all([table["score"].notna() for table in tables], axis=0)
    truth, groups, tables = rows["score"][shared], groups[shared], [table[shared] for table in tables]
    names = " and ".join(map(str, files))
    if len(truth) < MIN_CLIPS or truth.nunique() == 1:
        raise VimemError(
            f"{labels} and {names} share {len(truth)} scored clips; "
            f"a correlation takes {MIN_CLIPS} or more, whose labels are not all equal"
        )
    # Two clips are ranked against each other only where one model scored both, in each of the files.
    folds = pd.MultiIndex.from_arrays([table["fold"] for table in tables]).factorize()[0]
    if truth.groupby(folds).nunique().max() == 1:
        raise VimemError(f"no fold of {names} holds two clips with different labels, so there is nothing to rank")

    figures = _figures(truth, [table["score"] for table in tables], groups, folds)
    caveats = _caveats(groups, folds, figures, same_folds=all(t["fold"].nunique() > folds.max() for t in tables))
    notes = [f"The labels are the {task} ones of {labels}" + (f", with captions from {captions}." if captions else ".")]
    if len(files) == 2:
        notes.append(f"A is {files[0]} and B is {files[1]}.")
        caveats.append("The difference is A less B, and p is two-sided.")
    cells = as_text(figures).set_index("metric").T.reset_index(names="")
    if layout.is_generated(labels):
        figures["data"] = "generated"
        caveats.append(GENERATED_NOTE)
    return Result(figures, [*caveats, *notes], Narrow(cells, caveats), [*files, labels, *filter(None, [captions])])


def _figures(truth: pd.Series, scores: list[pd.Series], groups: np.ndarray, folds: np.ndarray) -> pd.DataFrame:
    measured = [measure(truth, predicted, groups, folds=folds) for predicted in scores]
    if len(scores) == 1:
        return _by_metric(measured[0], {"value": "", "low": "_low", "high": "_high"})
    gaps = compare(truth, scores[0], scores[1], groups, folds=folds)
    table = _by_metric(gaps, {"difference": "", "low": "_low", "high": "_high", "p": "_p"})
    for position, name in enumerate("AB"):
        table.insert(position + 1, name, [measured[position][metric] for metric in METRICS])
    return table


def _caveats(groups: np.ndarray, folds: np.ndarray, figures: pd.DataFrame, same_folds: bool) -> list[str]:
    count = len(set(groups))
    notes = [f"{len(groups)} clips" + (f" in {count} groups." if count < len(groups) else ".")]
    if folds.any():
        parts = "folds" if same_folds else "sets of clips that share a fold in both files"
        notes.append(f"A correlation is the mean of those within {folds.max() + 1} {parts}.")
    if reason := why_no_interval(groups):
        return [*notes, f"There is no interval: {reason}."]
    notes.append(f"low to high is a 95% jackknife interval over {'groups' if count < len(groups) else 'clips'}.")
    return notes + ["It is empty where leaving clips out does not change the figure."] * bool(
        figures["low"].isna().any()
    )


def _task_of(files: Sequence[Path]) -> Task:
    """A run file's name tells its task, and so does the metrics.json beside a run's own predictions."""
    tasks = {task for path in files for task, word in TASK_WORDS.items() if f"_{word}_" in path.name}
    runs = [
        path.with_name("metrics.json") for path in files if path.name in ("predictions.csv", "test_predictions.csv")
    ]
    tasks |= {read_run(path)[0].task for path in runs if path.is_file()} & TASK_WORDS.keys()
    if len(tasks) > 1:
        raise VimemError(f"{' and '.join(map(str, files))} are for different tasks; choose the labels with --task")
    return cast(Task, tasks.pop() if tasks else "short_term")


def _read_predictions(path: Path, clips: list[str], task: Task) -> pd.DataFrame:
    columns: Sequence[Column] = _COLUMNS if has_columns(path, [_SCORE]) else _RUN_FILE_COLUMNS
    if task == "long_term" and has_columns(path, [_LONG_TERM]):  # from a model of both tasks
        columns = (FILE, _LONG_TERM, *_COLUMNS[2:])
    table = read_table(path, columns, clips=clips, header_optional=True).rename(columns={_LONG_TERM.name: "score"})
    check_names(path, table["file"])
    return table.assign(fold=table.get("fold", ""), group=real_groups(path, table["group"]) if "group" in table else "")


def _in_order_of(names: pd.Series, table: pd.DataFrame, path: Path) -> pd.DataFrame:
    """A row for each labelled clip, whose score is NaN where the file has none."""
    matches = match_names(names, table["file"], path)
    if not matches:
        raise VimemError(
            f"no clip in {path} has a label: it names {some(table['file'])}; the labels are for {some(names)}"
        )
    for what, left_out in {
        "Rows with an error in place of a score": list(table["file"][table["score"].isna()]),
        "Predictions without a label": sorted(set(table["file"]) - set(matches.values())),
        "Labels without a prediction": [name for name in names if name not in matches],
    }.items():
        if left_out:
            log.warning("%s in %s (%d), left out: %s", what, path, len(left_out), some(left_out))
    return table.set_index("file").reindex(names.map(matches)).fillna({"group": ""})


def _by_metric(figures: dict[str, float], endings: dict[str, str]) -> pd.DataFrame:
    columns = {name: [figures[metric + ending] for metric in METRICS] for name, ending in endings.items()}
    return pd.DataFrame({"metric": METRICS, **columns})
