"""Collect many runs into one table, with the mean and spread over seeds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vimem.errors import VimemError
from vimem.evaluate import paper
from vimem.evaluate.runs import Run, find_runs
from vimem.evaluate.typeset import GENERATED_NOTE, Narrow, Result, as_text

KEYS = ["setting", "model", "without", "data", "split", "name"]  # the last is for the narrow form alone
MEANINGS = {
    "spearman": "Spearman's correlation on held-out clips",
    "pearson": "Pearson's correlation on held-out clips",
    "mse": "Mean squared error on held-out clips",
    "bare": "Spearman's correlation on held-out clips, with the video alone",
    "ridge": "Spearman's correlation of the ridge baseline on held-out clips",
    "test_spearman": "Spearman's correlation on the test clips",
    "test_pearson": "Pearson's correlation on the test clips",
    "test_mse": "Mean squared error on the test clips",
    "contribution": "A contribution is the fall in held-out Spearman when a feature is shuffled among the clips",
}


def settings_table(folders: Sequence[Path], metric: str = "spearman") -> Result:
    """A row for each setting, with the tasks side by side. The narrow form has `metric` alone."""
    runs, notes = find_runs(folders)
    rows = pd.DataFrame(keys | run.figures for run, keys in zip(runs, _keys(runs), strict=True))
    if metric not in rows:
        raise VimemError(f"no run in {', '.join(map(str, folders))} has a figure for {metric}")
    notes.insert(0, "bare is Spearman with the video alone, and ridge is that of the ridge baseline.")
    return _result(_over_seeds(rows, KEYS), metric, runs, notes)


def contributions_table(folders: Sequence[Path]) -> Result:
    """A row for each feature of each setting, the largest contribution first."""
    runs, notes = find_runs(folders)
    rows = [
        keys | {"feature": feature} | figures
        for run, keys in zip(runs, _keys(runs), strict=True)
        for feature, figures in run.contributions.items()
    ]
    if not rows:
        raise VimemError(f"no run in {', '.join(map(str, folders))} measured its features' contributions")
    table = _over_seeds(pd.DataFrame(rows), [*KEYS, "feature"])
    table = table.drop(columns=table.filter(regex="_(low|high)_sd$").columns)
    order = ["model", *KEYS, table.filter(regex="contribution$").columns[0]]
    table = table.sort_values(order, ascending=[key in KEYS for key in order], ignore_index=True)
    if any("low" in row for row in rows):
        notes.insert(0, "low to high is a run's 95% interval, averaged over the seeds.")
    notes.insert(0, f"{MEANINGS['contribution']}.")
    return _result(table, "contribution", runs, notes)


def _shared(runs: Sequence[Run]) -> set[str]:
    """The overrides that every setting has, where there are several settings to tell apart."""
    settings = {run.setting for run in runs}
    return set.intersection(*map(set, settings)) if len(settings) > 1 else set()


def _keys(runs: Sequence[Run]) -> list[dict[str, object]]:
    shared, rows = _shared(runs), list[dict[str, object]]()
    alone = len({run.setting for run in runs}) == 1
    for run in runs:
        model, words = paper.model_name(run.setting), [word for word in run.setting if word not in shared]
        implied = (paper.CHOICES if model else ()) + (("data", "data.root") if alone else ())
        telling = [word for word in words if word.lstrip("+").partition("=")[0] not in implied]
        rows.append(
            {
                "setting": " ".join(words) or "default",
                "model": model,
                "without": ", ".join(paper.FEATURE_NAMES.get(name, name) for name in run.without),
                "data": run.data,
                "split": run.split,
                "name": " ".join([model, *telling]).strip() or "default",
                "task": run.task,
            }
        )
    return rows


def _over_seeds(rows: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """For each task, the number of runs, and the mean and standard deviation of each figure that they all have."""
    columns = {}
    for task in sorted(set(rows["task"]), reverse=True):  # short-term first
        seeds = rows[rows["task"] == task].drop(columns="task").groupby(keys)
        columns[f"{task}_runs"] = seeds.size().astype("Int64")
        for figure in rows.columns.drop([*keys, "task"]):
            whole = seeds[figure].count() == seeds.size()
            columns[f"{task}_{figure}"] = seeds[figure].mean().where(whole)
            columns[f"{task}_{figure}_sd"] = seeds[figure].std().where(whole)
    return pd.DataFrame(columns).sort_index(level="model").reset_index()


def _result(table: pd.DataFrame, figure: str, runs: Sequence[Run], notes: list[str]) -> Result:
    """The data and the split move to the notes where all rows share them, but a row always says if it is generated."""
    common = [key for key in ("data", "split") if table[key].nunique() == 1]
    caveats = [f"{key.capitalize()}: {table[key][0]}." for key in common if table[key][0]]
    if groups := paper.describe_groups(list(table["model"])):
        caveats.append(groups)
    if lacking := ", ".join(filter(None, table["without"][table["model"] != ""])):
        caveats.append(
            f"Not all of the paper's features were used: runs lacked {', '.join(dict.fromkeys(lacking.split(', ')))}."
        )
    if generated := any(run.generated for run in runs):
        caveats.append(GENERATED_NOTE)
    cells, seeds = _narrow_cells(table, figure, common)
    narrow = Narrow(cells, [f"{MEANINGS[figure]}; {seeds}.", *caveats])

    notes = [
        "Each figure is the mean over seeds, with the standard deviation where there are several.",
        *notes,
        *caveats,
    ]
    if shared := _shared(runs):
        notes.append(f"Every run has {' '.join(sorted(shared))}")
    unsaid = {"name", *common, *(key for key in KEYS if table[key].eq("").all())} - ({"data"} if generated else set())
    return Result(table.drop(columns=list(unsaid)), notes, narrow, [run.path for run in runs])


def _narrow_cells(table: pd.DataFrame, figure: str, common: list[str]) -> tuple[pd.DataFrame, str]:
    """A name that holds all that sets a row apart, and one figure for each task; then what the figures are over."""
    text, seeds = as_text(table), table.filter(regex="_runs$")
    text["without"] = text["without"].str.replace("^(?=.)", "without ", regex=True)
    details = [
        "; ".join(filter(None, row)) for row in text[["without", "data", "split"]].drop(columns=common).to_numpy()
    ]
    cells = pd.DataFrame({"model": text["name"] + [f" ({detail})" if detail else "" for detail in details]})
    counts = set(seeds.stack().dropna())
    for task in seeds.columns.str.removesuffix("_runs"):
        cells[task] = text[f"{task}_{figure}"]
        if len(counts) > 1:
            cells[task] += (" (" + text[f"{task}_runs"] + ")").where(cells[task] != "", "")
    if "feature" in table:  # each setting's name stands once, above its features
        features = [f"\N{EM SPACE}{paper.FEATURE_NAMES.get(name, name)}" for name in table["feature"]]
        parts = [cells[["model"]].drop_duplicates(), cells.assign(model=features)]
        cells = pd.concat(parts).sort_index(kind="stable").fillna("").reset_index(drop=True)
    count = "(n)" if len(counts) > 1 else counts.pop()
    return cells, "one seed" if count == 1 else f"mean ± standard deviation over {count} seeds"
