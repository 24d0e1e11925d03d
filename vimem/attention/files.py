"""The scores and images that an analysis reads, and the folder that it writes."""

import logging
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path

import pandas as pd

from vimem.data.clips import read_csv
from vimem.data.labels import label_columns, read_labels
from vimem.data.layout import check_folder, find_media
from vimem.data.matching import match_names, some
from vimem.data.sheets import place
from vimem.data.tables import Column, possible_names, read_table
from vimem.errors import VimemError
from vimem.output import check_outputs
from vimem.report.table import write_table
from vimem.video.suffixes import IMAGE_SUFFIXES

HALVES = ("half_a", "half_b")

log = logging.getLogger(__name__)


def read_scored_images(data: Path) -> tuple[Path, pd.DataFrame]:
    """The table that `data` is or holds, and its rows: file, path, score, captions and group."""
    clips = read_csv(data)
    return Path(clips.source), clips.rows[["file", "path", "score", "captions", "group"]]


def read_halves(table: Path, files: pd.Series) -> pd.DataFrame | None:
    """Two groups of people's scores for each of `files`, if the table has them."""
    halves = [Column(name, "number", required=False) for name in HALVES]
    rows = read_table(table, [*label_columns("short_term")[:2], *halves], clips=list(files))
    if not any(name in rows for name in HALVES):
        return None
    for name in HALVES:
        if name not in rows:
            raise VimemError(f"{table} has no column called {name}; give both of {' and '.join(HALVES)}, or neither")
        if rows[name].isna().any():
            raise VimemError(f"{place(table, rows[name].isna().idxmax())}: {name} is empty")
        if rows[name].nunique() == 1:
            raise VimemError(f"{table}: the scores in {name} are all equal")
    return rows.set_index("file").loc[files.map(match_names(files, rows["file"], table)), list(HALVES)]


def known_images(folder: Path, scores: Path | None) -> Collection[str]:
    """The names that fixations have to match: those in any table of scores, or else those of the folder's images."""
    return possible_names(scores, label_columns("short_term")) if scores else find_media(folder, IMAGE_SUFFIXES)


def read_scores_of(files: Collection[str], table: Path) -> pd.DataFrame:
    """The score, captions and group of each of `files` that has a score, by its name in `files`."""
    scores = read_labels(table, clips=list(files)).set_index("file")
    matches = match_names(files, scores.index, table)
    if not matches:
        raise VimemError(f"{table} has no score for {some(files)}; it names {some(scores.index)}")
    if missing := [file for file in files if file not in matches]:
        log.warning("Images without a score in %s (%d), left out: %s", table, len(missing), some(missing))
    return scores.loc[list(matches.values()), ["score", "captions", "group"]].set_axis(list(matches))


def find_images(files: Collection[str], folder: Path, advice: str) -> list[Path]:
    """The image below `folder` for each of `files`, whatever its suffix."""
    check_folder(folder)
    images = find_media(folder, IMAGE_SUFFIXES)
    matches = match_names(files, images, folder)
    if missing := [file for file in files if file not in matches]:
        raise VimemError(f"{folder} holds no image for {some(missing)}; {advice}")
    return [images[matches[file]] for file in files]


def check_page(folder: str | Path | None, analysis: str, tables: Iterable[str], inputs: list[Path]) -> Path | None:
    """The page's path, once it is clear that it and the tables beside it can be written."""
    if folder is None:
        return None
    page = Path(folder, f"{analysis}.html")
    check_outputs([page, *(_table_path(page, name) for name in tables)], inputs)
    return page


def write_tables(page: Path, tables: Mapping[str, pd.DataFrame]) -> None:
    for name, table in tables.items():
        write_table(table, _table_path(page, name))


def _table_path(page: Path, name: str) -> Path:
    return page.with_name(f"{page.stem}_{name}.csv")
