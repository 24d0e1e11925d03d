"""Read memorability labels: a user's own table, or any edition of MediaEval's or Memento10k's."""

import logging
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from vimem.data.captions import CAPTIONS, real_captions
from vimem.data.matching import clip_id, clip_name, some
from vimem.data.sheets import MISSING, place
from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError

log = logging.getLogger(__name__)

Task = Literal["short_term", "long_term", "both"]

# The headings of MediaEval 2018 and 2019, 2020, 2021 in two spellings, and Memento10k.
SCORE_HEADINGS = {
    "short_term": (
        "short-term_memorability",
        "part_1_scores",
        "scores_raw_short_term",
        "scores_short_term",
        "mem_score",
    ),
    "long_term": ("long-term_memorability", "part_2_scores", "scores_raw_long_term", "scores_long_term"),
}
_RESPONSE_HEADINGS = {
    "short_term": ("nb_short-term_annotations", "ann_1", "annotations_short_term"),
    "long_term": ("nb_long-term_annotations", "ann_2", "annotations_long_term"),
}
_COUNT_HEADINGS = ("n_responses", "num_responses", "number_of_responses", "response_count", "annotations")
GROUP = Column(
    "group",
    required=False,
    aliases=(
        *(f"group_{word}" for word in ("id", "name", "number", "no", "label", "code", "key")),
        *(f"{word}_group" for word in ("clip", "video", "image")),
        "groups",
    ),
)


SPLIT = Column("split", required=False, aliases=("splits", "data_split", "dataset_split", "train_test_split"))
# These head a split only where all their values are its words.
_MAYBE_SPLITS = [Column(name, required=False, advised=False) for name in ("subset", "partition", "set")]
SPLIT_WORDS = {"train": "train", "training": "train", "test": "test", "testing": "test"}
SPLIT_WORDS |= dict.fromkeys(("val", "valid", "validation", "dev", "development"), "val")


def label_columns(task: Task) -> list[Column]:
    """With both tasks, `score` and `responses` are the short-term ones."""
    long_term = (*SCORE_HEADINGS["long_term"], "long_term_score")
    if task == "both":
        return [
            *label_columns("short_term"),
            Column("long_term", "number", aliases=long_term),
            Column("long_term_responses", "number", required=False, aliases=_RESPONSE_HEADINGS["long_term"]),
        ]
    any_task = ("score", "memorability", "memorability_score")
    columns = [
        FILE,
        Column("long_term", "number", aliases=(*long_term, *any_task))
        if task == "long_term"
        else Column("score", "number", aliases=(*SCORE_HEADINGS[task], task, "short_term_score", *any_task[1:])),
        Column("responses", "number", required=False, aliases=(*_RESPONSE_HEADINGS[task], *_COUNT_HEADINGS)),
        replace(CAPTIONS, required=False),
        GROUP,
        SPLIT,
        *_MAYBE_SPLITS,
    ]
    if task == "long_term":
        columns.append(Column("short_term", "number", required=False, aliases=SCORE_HEADINGS["short_term"]))
    return columns


def read_labels(
    path: Path, task: Task = "short_term", clips: Collection[str] = (), splits: bool = False
) -> pd.DataFrame:
    """Checked labels of the `clips`, indexed by line, with the columns of a ClipTable but for `path`."""
    table = read_table(path, label_columns(task), clips=clips)
    if task == "long_term":
        table["score"] = table.pop("long_term")
    check_names(path, table["file"])
    table["split"] = _splits(path, table) if splits else "train"
    unlabelled = table["score"].isna() & (table["split"] == "test")
    if unlabelled.any():
        log.warning("Test clips of %s that have no score (%d) are left out", path, unlabelled.sum())
        table = table[~unlabelled]
    for column, what in {"score": "score", "long_term": "long-term score"}.items():
        if column in table and len(empty := table["file"][table[column].isna()]):
            raise VimemError(
                f"{place(path, empty.index[0])}: the {what} is empty for {some(empty)}; fill in or delete the row"
            )
    for column in table.filter(like="responses"):
        if (table[column] <= 0).any():
            raise VimemError(f"{place(path, (table[column] <= 0).idxmax())}: the number of responses is not above 0")
    numbers = ("responses", "short_term", "long_term", "long_term_responses")
    return pd.DataFrame(
        {
            "file": table["file"],
            "score": table["score"],
            **{name: table.get(name, np.nan) for name in numbers},
            "captions": real_captions(path, table["captions"]) if "captions" in table else [()] * len(table),
            "group": real_groups(path, table["group"]) if "group" in table else "",
            "split": table["split"],
        }
    )


def _splits(path: Path, table: pd.DataFrame) -> pd.Series | str:
    """Each row's train, val or test. Where only the held-out clips are marked, the others are for training."""
    for name in (column.name for column in (SPLIT, *_MAYBE_SPLITS) if column.name in table):
        words = table[name].str.lower().str.replace(r"[-_ ]?(set|data|split)$", "", regex=True)
        splits, empty = words.map(SPLIT_WORDS), words.isin(MISSING)
        wrong = splits.isna() & (~empty | (splits == "train").any())
        if wrong.any() and (name == SPLIT.name or (splits.notna() | empty).all()):
            raise VimemError(
                f"{place(path, wrong.idxmax())}: the {name} is {table[name][wrong].iloc[0] or 'empty'}, and must be "
                "train, val or test. To leave the splits to vimem, rename the column."
            )
        if splits.notna().any() and not wrong.any():
            return splits.fillna("train")
    return "train"


def real_groups(path: Path, names: pd.Series) -> pd.Series:
    """A table's column of groups, with "" for a missing one. Among codes such as EU and APAC, NA is a code too."""
    names = names.str.normalize("NFKC").str.replace(r"\s+", " ", regex=True)
    missing = names.str.lower().isin([*MISSING, "unknown"])
    if not missing.all() and all(re.fullmatch("[A-Z]{2,5}", name) for name in names[~missing].unique()):
        missing &= names != "NA"
    if len(marked := names[missing & names.ne("")]):
        log.info("Clips of %s that have no group, as it is written %s: %d", path, some(marked.unique()), len(marked))
    return names.mask(missing, "")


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
