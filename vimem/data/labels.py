"""Read memorability labels: a user's own table, or any edition of MediaEval's or Memento10k's."""

from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from vimem.data.captions import CAPTIONS, real_captions
from vimem.data.matching import some
from vimem.data.sheets import place
from vimem.data.tables import FILE, Column, clip_id, clip_name, read_table
from vimem.errors import VimemError

Task = Literal["short_term", "long_term"]

# The headings of MediaEval 2018 and 2019, 2020, 2021, and Memento10k.
SCORE_HEADINGS = {
    "short_term": ("short-term_memorability", "part_1_scores", "scores_raw_short_term", "mem_score"),
    "long_term": ("long-term_memorability", "part_2_scores", "scores_raw_long_term"),
}
_RESPONSE_HEADINGS = {
    "short_term": ("nb_short-term_annotations", "ann_1"),
    "long_term": ("nb_long-term_annotations", "ann_2"),
}


def read_labels(path: Path, task: Task = "short_term") -> pd.DataFrame:
    """Checked labels, indexed by line: file, score, responses, short_term, captions, group."""
    columns = [
        FILE,
        Column("score", "number", aliases=(*SCORE_HEADINGS[task], "memorability")),
        Column("responses", "number", required=False, aliases=_RESPONSE_HEADINGS[task]),
        replace(CAPTIONS, required=False),
        Column("group", required=False),
    ]
    if task == "long_term":
        columns.append(Column("short_term", "number", required=False, aliases=SCORE_HEADINGS["short_term"]))
    table = read_table(path, columns)
    check_names(path, table["file"])
    if table["score"].isna().any():
        empty = table["file"][table["score"].isna()]
        raise VimemError(
            f"{place(path, empty.index[0])}: the score is empty for {some(empty)}; fill in or delete the row"
        )
    if "responses" in table and (table["responses"] <= 0).any():
        raise VimemError(f"{place(path, (table['responses'] <= 0).idxmax())}: the number of responses is not above 0")
    return pd.DataFrame(
        {
            "file": table["file"],
            "score": table["score"],
            "responses": table.get("responses", np.nan),
            "short_term": table.get("short_term", np.nan),
            "captions": real_captions(path, table["captions"]) if "captions" in table else [()] * len(table),
            "group": table.get("group", ""),
        }
    )


def check_names(path: Path, names: pd.Series) -> None:
    """Refuse a table with no rows, a row with no name, or a clip that is listed twice, with or without its suffix."""
    if names.empty:
        raise VimemError(f"{path} has no rows below its header")
    bare = {clip_id(name) for name in names if clip_id(name) == clip_name(name)}
    first_lines: dict[str, int] = {}
    for line, name in names.items():
        if not name:
            raise VimemError(f"{place(path, line)}: the row names no clip")
        first = first_lines.setdefault(clip_id(name) if clip_id(name) in bare else clip_name(name), line)
        if first != line:
            raise VimemError(f"{place(path, line)}: {name} is a duplicate of line {first}; keep one row for each clip")
