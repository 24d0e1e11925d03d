"""Collect many runs into one table, with the mean and spread over seeds."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vimem.errors import VimemError
from vimem.evaluate import paper
from vimem.evaluate.runs import Run, find_runs
from vimem.evaluate.typeset import GENERATED_NOTE, Narrow, Result, as_text

KEYS = ["setting", "model", "without", "data", "split"]
MEANINGS = {
    "spearman": "Spearman's correlation on held-out clips",
    "pearson": "Pearson's correlation on held-out clips",
    "mse": "Mean squared error on held-out clips",
    "bare": "Spearman's correlation on held-out clips, with the video alone",
    "ridge": "Spearman's correlation of the ridge baseline on held-out clips",
    "contribution": "The fall in held-out Spearman when a feature is shuffled among the clips",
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
    notes.insert(0, f"contribution: {MEANINGS['contribution'].lower().replace('spearman', 'Spearman')}.")
    return _result(table, "contribution", runs, notes)


def _shared(runs: Sequence[Run]) -> set[str]:
    """The overrides that every setting has, where there are several settings to tell apart."""
    settings = {run.setting for run in runs}
    return set.intersection(*map(set, settings)) if len(settings) > 1 else set()


def _keys(runs: Sequence[Run]) -> list[dict[str, object]]:
    shared = _shared(runs)
    return [
        {
            "setting": " ".join(word for word in run.setting if word not in shared) or "default",
            "model": paper.model_name(run.setting),
            "without": ", ".join(paper.FEATURE_NAMES.get(name, name) for name in run.without),
            "data": run.data,
            "split": run.split,
            "task": run.task,
        }
        for run in runs
    ]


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
    """What all rows have in common moves to the notes, except that a row always says if its data is generated."""
    common = [key for key in ("data", "split") if table[key].nunique() == 1]
    basis = "; ".join(filter(None, (f"{key}: {table[key][0]}" * bool(table[key][0]) for key in common)))
    caveats = [f"{basis[:1].upper()}{basis[1:]}."] if basis else []
    caveats += [groups] if (groups := paper.describe_groups(list(table["model"]))) else []
    if len(lacking := table[table["model"].ne("") & table["without"].ne("")]):
        parts = dict.fromkeys(", ".join(lacking["without"]).split(", "))
        caveats.append(f"Runs without {' or '.join(parts)} lack part of the paper's model.")
    generated = any(run.generated for run in runs)
    caveats += [GENERATED_NOTE] * generated

    narrow = _narrow(table, figure, runs, common, caveats)
    shared = [f"Every run has {' '.join(sorted(words))}"] if (words := _shared(runs)) else []
    notes = ["Each figure is the mean over seeds, with the standard deviation where there are several.", *notes]
    unsaid = [
        key for key in KEYS if not table[key].ne("").any() or (key in common and not (key == "data" and generated))
    ]
    return Result(table.drop(columns=unsaid), [*notes, *caveats, *shared], narrow, [run.path for run in runs])


def _narrow(table: pd.DataFrame, figure: str, runs: Sequence[Run], common: list[str], caveats: list[str]) -> Narrow:
    """One name for each row, which holds all that sets it apart, and one figure for each task."""
    names = []
    for row in table.to_dict("records"):
        unsaid = {"default", "data.root"} if len({run.setting for run in runs}) == 1 else {"default"}
        unsaid |= set(paper.CHOICES if row["model"] else ())
        words = [word for word in row["setting"].split(" ") if word.lstrip("+").partition("=")[0] not in unsaid]
        name = " ".join(filter(None, [row["model"], *words])) or "default"
        details = [
            f"without {row['without']}" * bool(row["without"]),
            *(row[key] for key in ("data", "split") if key not in common),
        ]
        names.append(f"{name} ({'; '.join(filter(None, details))})" if any(details) else name)
    seeds, text = table.filter(regex="_runs$"), as_text(table)
    counts = sorted(set(seeds.stack().dropna()))
    cells = pd.DataFrame({"model": names})
    for task in (name.removesuffix("_runs") for name in seeds):
        cells[task] = text[f"{task}_{figure}"]
        if len(counts) > 1:
            cells[task] += (" (" + text[f"{task}_runs"] + ")").where(cells[task].ne(""), "")
    if "feature" in table:  # each setting's name stands once, above its features
        titles = cells.drop_duplicates("model")[["model"]]
        features = cells.assign(
            model=[f"\N{EM SPACE}{paper.FEATURE_NAMES.get(name, name)}" for name in table["feature"]]
        )
        cells = pd.concat([titles, features]).sort_index(kind="stable").fillna("")
    over = "one seed" if counts == [1] else f"mean ± standard deviation over {counts[0]} seeds"
    over = "mean ± standard deviation over (n) seeds" if len(counts) > 1 else over
    return Narrow(cells, [f"{MEANINGS[figure]}; {over}.", *caveats])
