"""Name and write a run file for MediaEval's organisers."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data.matching import some
from vimem.errors import VimemError
from vimem.output import whole_file
from vimem.report.table import csv_text

TASK_WORDS = {"short_term": "shortterm", "long_term": "longterm"}


def run_file_name(year: int, team: str, task: str, run: int, required: bool) -> str:
    """Such as `me19mem_team_shortterm_run1-required.csv`."""
    if year not in (2018, 2019):
        raise VimemError(f"run files are named for MediaEval 2018 or 2019, not {year}")
    if not re.fullmatch(r"[\w-]+", team, re.ASCII):
        raise VimemError(f"the team's name {team!r} may hold only letters, digits, hyphens and underscores")
    if task not in TASK_WORDS:
        raise VimemError(f"a run is for {' or '.join(TASK_WORDS)}, not {task}")
    if run < 1:
        raise VimemError(f"runs are numbered from 1, not {run}")
    return f"me{year % 100}mem_{team}_{TASK_WORDS[task]}_run{run}{'-required' if required else ''}.csv"


def write_run_file(table: pd.DataFrame, path: Path) -> None:
    """Write the columns file, score and confidence with no header. Every clip needs one whole row."""
    unscored = table["file"][~np.isfinite(table[["score", "confidence"]].to_numpy(float)).all(axis=1)]
    if len(unscored):
        raise VimemError(f"cannot write {path}: a run needs every clip, and there is no score for {some(unscored)}")
    if len(repeated := table["file"][table["file"].duplicated()]):
        raise VimemError(f"cannot write {path}: there is more than one score for {some(repeated)}")
    with whole_file(path) as draft:
        draft.write_bytes(csv_text(table[["file", "score", "confidence"]], header=False).encode())
