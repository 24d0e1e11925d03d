"""The one reader of users' tables: labels, captions, fixations and predictions."""

import logging
import re
from collections.abc import Collection, Sequence
from itertools import chain
from pathlib import Path

import pandas as pd

from vimem.data.clip_column import Candidate, choose_clip_column, heading_key, may_head_clips, plausible
from vimem.data.header import FILE, Column, Sheet, find_header, usual_length
from vimem.data.matching import clip_id, name_key, some
from vimem.data.numbers import read_numbers
from vimem.data.sheets import LIST_SEPARATOR, RECORD_SUFFIXES, WORKBOOK_SUFFIXES, Row, place
from vimem.errors import VimemError

__all__ = ["FILE", "Column", "has_columns", "possible_names", "read_table"]

log = logging.getLogger(__name__)

_SUMMARY = re.compile(
    r"(.+ (?=total))?((sub-?)?totals?|sum|overall|mean|average|avg|median|sd|std|stdev|count|min(imum)?|max(imum)?)"
    r"( scores?)?( ?\(.*\))? ?:?",
    re.IGNORECASE,
)


def read_table(
    path: Path, columns: Sequence[Column], *, clips: Collection[str] = (), header_optional: bool = False
) -> pd.DataFrame:
    """Read the `columns` that the file has, indexed by line number.

    FILE is the column that names the `clips`, or without them the one that looks most like it. With
    `header_optional`, a file with no header holds the columns in the order given.
    """
    sheet = find_header(path, columns, header_optional)
    rows = _rows(path, sheet)
    table = pd.DataFrame(index=pd.Index([row.line for row in rows], name="line", dtype=int))
    for column in columns:
        if column == FILE:
            names = choose_clip_column(path, sheet.header, _candidates(sheet, rows), clips).cells if rows else []
            table[column.name] = pd.Series(names, table.index, dtype=str)
        elif column not in sheet.positions:
            if column.advised:
                _warn_of_near_headings(path, sheet, column)
        elif column.kind == "texts":
            joined = (LIST_SEPARATOR.join(row.cells[at] for at in sheet.positions[column]) for row in rows)
            texts = [tuple(filter(None, cell.split(LIST_SEPARATOR))) for cell in joined]
            table[column.name] = pd.Series(texts, table.index, dtype=object)
        else:
            position = sheet.positions[column][0]
            table[column.name] = pd.Series([row.cells[position] for row in rows], table.index, dtype=str)
    if FILE in columns:
        table = table.drop(index=_summary_lines(path, rows, table[FILE.name], clips))
    numeric = [column.name for column in sheet.positions if column.kind == "number"]
    return table.assign(**read_numbers(path, table[numeric]))


def possible_names(path: Path, columns: Sequence[Column], *, header_optional: bool = False) -> list[str]:
    """The values of each column that could name clips: what another table has to match."""
    sheet = find_header(path, columns, header_optional)
    found = plausible(_candidates(sheet, _rows(path, sheet)))
    # A column of categories would match its like in the other table.
    varied = [column for column in found if may_head_clips(column.heading) or column.holds_files or column.is_varied]
    cells = chain(*(column.cells for column in varied or found))
    return [cell for cell in dict.fromkeys(cells) if cell and not _SUMMARY.fullmatch(cell)]


def has_columns(path: Path, columns: Sequence[Column]) -> bool:
    """Whether the file is a table with these headings."""
    try:
        header = find_header(path, columns).header
    except VimemError:
        return False
    return FILE not in columns or any(map(may_head_clips, header))


def _rows(path: Path, sheet: Sheet) -> list[Row]:
    """The rows below the header, each at least as long as it."""
    rows = []
    for row in sheet.rows:
        if row.open_quote:
            raise VimemError(f"{place(path, row.open_quote)}: a quotation mark is never closed")
        if row.cells != sheet.header:  # files that were joined end to end repeat it
            rows.append(row)
    if rows and path.suffix.lower() not in WORKBOOK_SUFFIXES | RECORD_SUFFIXES:
        _check_lengths(path, sheet, rows)
    for row in rows:
        row.cells.extend([""] * (len(sheet.header) - len(row.cells)))
    return rows


def _check_lengths(path: Path, sheet: Sheet, rows: list[Row]) -> None:
    """Refuse a row in which a separator has split a cell, and so moved the later cells along."""
    header = sheet.header
    width = max(position for position, heading in enumerate(header) if heading) + 1
    longest = max(len(header), usual_length(rows))
    last = next((column for column, found in sheet.positions.items() if width - 1 in found), None)
    for line, cells, _ in rows:
        if len(cells) > width:
            # What is pushed past the header is empty if the last column was. A note beside the table is no fault.
            pushed_empty = len(cells) > longest and not (last and last.required)
            spilled = cells[width] and last and (last.kind != "number" or cells[width].isdigit())
            if any(cells[len(header) :]) or pushed_empty or spilled:
                raise VimemError(
                    f"{place(path, line)} has {len(cells)} cells where {width} are expected; "
                    "put quotation marks around a cell that holds the separator, and give each column a heading"
                )


def _candidates(sheet: Sheet, rows: list[Row]) -> list[Candidate]:
    positions = sheet.positions.get(FILE, sheet.spare)
    columns = (Candidate(sheet.header[at], [row.cells[at] for row in rows]) for at in positions)
    return [column for column in columns if any(column.cells)] or [Candidate(FILE.name, [""] * len(rows))]


def _summary_lines(path: Path, rows: list[Row], names: pd.Series, clips: Collection[str]) -> list[int]:
    """The rows of totals and means. A clip may be called `total` all the same."""
    real = {name_key(clip) for clip in clips if _SUMMARY.fullmatch(clip_id(clip).rpartition("/")[2])}
    labels = {row.line: name or next(filter(None, row.cells)) for row, name in zip(rows, names, strict=True)}
    found = {line: label for line, label in labels.items() if _SUMMARY.fullmatch(label) and name_key(label) not in real}
    if found:
        log.info("Rows of %s that sum up others (%d), left out: %s", path, len(found), some(list(found.values())))
    return list(found)


def _warn_of_near_headings(path: Path, sheet: Sheet, column: Column) -> None:
    for heading in (sheet.header[position] for position in sheet.spare):
        if column.name.removesuffix("s") in (
            heading_key(word).removesuffix("s") for word in re.split(r"[\W_]", heading)
        ):
            log.warning("%s: the column %r is not used; to use it, call it %s", path, heading, column.name)
