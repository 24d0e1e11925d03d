"""The one reader of users' tables: labels, captions, fixations and predictions."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from vimem.data.sheets import LIST_SEPARATOR, Row, place, read_sheets
from vimem.errors import VimemError
from vimem.video.suffixes import MEDIA_SUFFIXES

HEAD_ROWS = 50  # the header is among the first rows that hold anything

_NO_NUMBER = ("", "-", "na", "n/a", "#n/a", "nan", "null", "none")


@dataclass(frozen=True)
class Column:
    """A column to look for under `name`, then under each alias, whatever its letter case and punctuation."""

    name: str
    # An empty cell is "" as text and NaN as a number. "texts" is a tuple of strings, gathered
    # from numbered columns (description_0, description_1) or from a JSON list.
    kind: Literal["text", "number", "texts"] = "text"
    required: bool = True
    aliases: tuple[str, ...] = ()


FILE = Column("file", aliases=("video", "filename", "video_id", "clip", "clip_id", "image", "path", "id", "name"))


def clip_name(name: str) -> str:
    """A clip's name, spelled the same whether Windows, macOS or Linux wrote it down."""
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


def clip_id(name: str) -> str:
    """A clip's name without its media suffix: `video10.webm` is `video10`, and `my.clip` stays as it is."""
    stem, dot, suffix = (name := clip_name(name)).rpartition(".")
    return stem if stem and dot + suffix.lower() in MEDIA_SUFFIXES else name


def read_table(path: Path, columns: Sequence[Column], *, header_optional: bool = False) -> pd.DataFrame:
    """Read the `columns` that the file has, indexed by line number.

    With `header_optional`, a file with no header holds the columns in the order given.
    """
    header, positions, rows = _find_header(path, columns, header_optional)
    lines: list[int] = []
    cells_at: dict[int, list[str]] = {position: [] for position in chain(*positions.values())}
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise VimemError(
                f"{place(path, line)} has {len(cells)} cells where {len(header)} are expected; "
                "put quotation marks around a cell that holds the separator"
            )
        if cells != header:  # files that were joined end to end repeat it
            lines.append(line)
            for position, kept in cells_at.items():
                kept.append(cells[position] if position < len(cells) else "")

    table = pd.DataFrame(index=pd.Index(lines, name="line", dtype=int))
    for column, found in positions.items():
        if column.kind == "texts":
            joined = map(LIST_SEPARATOR.join, zip(*(cells_at[position] for position in found), strict=True))
            texts = [tuple(filter(None, cell.split(LIST_SEPARATOR))) for cell in joined]
            table[column.name] = pd.Series(texts, table.index, dtype=object)
        else:
            table[column.name] = pd.Series(cells_at[found[0]], table.index, dtype=str)
    numeric = [column.name for column in positions if column.kind == "number"]
    return table.assign(**_numbers(path, table[numeric]))


def has_columns(path: Path, columns: Sequence[Column]) -> bool:
    """Whether the file is a table with these headings."""
    try:
        _find_header(path, columns, header_optional=False)
    except VimemError:
        return False
    return True


def _find_header(
    path: Path, columns: Sequence[Column], header_optional: bool
) -> tuple[list[str], dict[Column, list[int]], Iterator[Row]]:
    """The header's cells, where each column stands, and the rows below."""
    sheets = [(row for row in sheet if any(row[1])) for sheet in read_sheets(path)]
    required = [column for column in columns if column.required]
    heads: list[list[Row]] = [[] for _ in sheets]
    nearest: dict[Column, list[int]] = {}
    for _ in range(HEAD_ROWS):
        headers = []
        for sheet, head in zip(sheets, heads, strict=True):
            for line, cells in islice(sheet, 1):
                head.append((line, cells))
                positions = _positions(cells, columns)
                if positions and all(column in positions for column in required):
                    headers.append((line, cells, positions, sheet))
                elif len(positions) > len(nearest) and len(cells) > 1:
                    nearest = positions
        if headers:
            line, cells, positions, sheet = max(headers, key=lambda header: len(header[2]))
            for column, found in positions.items():
                if len(found) > 1 and column.kind != "texts":
                    raise VimemError(f"{place(path, line)}: {len(found)} columns are called {cells[found[0]]!r}")
            return cells, positions, sheet

    if not any(heads):
        raise VimemError(f"{path} is empty")
    if header_optional and nearest.get(columns[0]) != [0]:
        full_rows = [sum(len(cells) >= len(required) for _, cells in head) for head in heads]
        if any(full_rows):
            best = full_rows.index(max(full_rows))
            positions = {column: [position] for position, column in enumerate(columns)}
            return [column.name for column in columns], positions, chain(heads[best], sheets[best])
    missing = next(column for column in [*required, *columns] if column not in nearest)
    also = f" (or {', '.join(missing.aliases)})" if missing.aliases else ""
    raise VimemError(f"{path} has no column called {missing.name}{also}")


def _positions(cells: list[str], columns: Sequence[Column]) -> dict[Column, list[int]]:
    keys = [_key(cell) for cell in cells]
    positions = {}
    for column in columns:
        own_keys = [key.rstrip("0123456789") for key in keys] if column.kind == "texts" else keys
        for name in map(_key, (column.name, *column.aliases)):
            if name in own_keys:
                positions[column] = [position for position, key in enumerate(own_keys) if key == name]
                break
    return positions


def _key(heading: str) -> str:
    return re.sub(r"[\W_]+", "", heading.casefold())


def _numbers(path: Path, cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Read every number with a decimal point, or every one with a decimal comma, whichever fits them all."""
    if cells.empty:
        return dict(cells.astype(float).items())
    texts = cells.stack()
    texts = texts[~texts.str.lower().isin(_NO_NUMBER)]
    values = with_point = _parse(texts, decimal=".", thousands=",")
    if texts.str.contains(",").any():
        with_comma = _parse(texts, decimal=",", thousands=".")
        values = max(with_point, with_comma, key=pd.Series.count)
        if with_point.count() == with_comma.count() == len(texts):
            line, name = (with_point != with_comma).idxmax()
            raise VimemError(
                f"{place(path, line)}: {name} {texts[line, name]!r} could be {with_point[line, name]:g} or "
                f"{with_comma[line, name]:g}; write numbers with a decimal point and no thousands separator"
            )
    if values.isna().any():
        line, name = values.isna().idxmax()
        text = texts[line, name]
        cause = (
            "does not use the other numbers' decimal mark" if re.fullmatch(r"-?\d+[.,]\d+", text) else "is not a number"
        )
        raise VimemError(f"{place(path, line)}: {name} {text[:40]!r} {cause}")
    return dict(values.unstack().reindex(index=cells.index, columns=cells.columns).astype(float).items())


def _parse(texts: pd.Series, decimal: str, thousands: str) -> pd.Series:
    """NaN where a text is no finite number in this notation."""
    gap = f"[{thousands} '\u2019\u00a0\u202f]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+)"
    number = f"[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?(?:[ \u00a0]?%)?"
    texts = texts.str.replace("\u2212", "-")
    plain = texts.where(texts.str.fullmatch(number), "nan").str.replace(gap, "", regex=True)
    values = plain.str.replace(decimal, ".").str.rstrip("%").astype(float) / np.where(plain.str.endswith("%"), 100, 1)
    return values.where(np.isfinite(values))
