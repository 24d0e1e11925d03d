"""Find a table's header, and the columns under it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Literal

from vimem.data.clip_column import heading_key, list_headings, may_head_clips
from vimem.data.matching import is_file_name
from vimem.data.sheets import Row, place, read_sheets
from vimem.errors import VimemError

HEAD_ROWS = 50  # the header is among the first rows that hold anything


@dataclass(frozen=True)
class Column:
    """A column to look for under `name`, then under each alias, whatever its letter case and punctuation."""

    name: str
    # An empty cell is "" as text and NaN as a number. "texts" is a tuple of strings, gathered
    # from numbered columns (description_0, description_1) or from a JSON list.
    kind: Literal["text", "number", "texts"] = "text"
    required: bool = True
    aliases: tuple[str, ...] = ()
    advised: bool = True  # where it is missing, a heading that resembles it gets a warning


FILE = Column("file")  # the clips' names, which are found by their values under any heading


@dataclass(frozen=True)
class Sheet:
    header: list[str]
    positions: dict[Column, list[int]]  # FILE is among them only in a file with no header
    rows: Iterator[Row]  # from the header on

    @property
    def spare(self) -> list[int]:
        """The positions that no column has claimed."""
        return sorted(set(range(len(self.header))).difference(*self.positions.values()))


def find_header(path: Path, columns: Sequence[Column], header_optional: bool = False) -> Sheet:
    """With `header_optional`, a file with no header holds the columns in the order given."""
    sheets = [(row for row in sheet if any(row.cells)) for sheet in read_sheets(path)]
    heads = [list(islice(sheet, HEAD_ROWS)) for sheet in sheets]
    if not any(heads):
        raise VimemError(f"{path} is empty")
    places = [(number, index) for number, head in enumerate(heads) for index in range(len(head))]
    number, index = max(places, key=lambda at: _likeness(heads[at[0]][at[1]].cells, at[1], columns))
    line, cells, _ = heads[number][index]
    positions = _positions(cells, columns)
    if _is_header(cells, columns):
        for column, found in positions.items():
            if len(found) > 1 and column.kind != "texts":
                raise VimemError(f"{place(path, line)}: {len(found)} columns are called {cells[found[0]]!r}")
        return Sheet(cells, positions, chain(heads[number][index:], sheets[number]))

    required = [column for column in columns if column.required]
    full_rows = [sum(len(row.cells) >= len(required) for row in head) for head in heads]
    if header_optional and any(full_rows) and not may_head_clips(next(filter(None, cells))):
        number = full_rows.index(max(full_rows))
        present = columns[: max(usual_length(heads[number]), len(required))]
        positions = {column: [position] for position, column in enumerate(present)}
        return Sheet([column.name for column in present], positions, chain(heads[number], sheets[number]))
    missing = next((column for column in required if column != FILE and column not in positions), columns[0])
    also = f" (or {', '.join(missing.aliases)})" if missing.aliases else ""
    raise VimemError(f"{path} has no column called {missing.name}{also}; {list_headings(cells)}")


def usual_length(rows: Sequence[Row]) -> int:
    """How many cells most rows have."""
    counts = Counter(len(row.cells) for row in rows)
    return max(sorted(counts, reverse=True), key=counts.__getitem__)


def _is_header(cells: list[str], columns: Sequence[Column]) -> bool:
    required = {column for column in columns if column.required}
    return (
        required - {FILE} <= _positions(cells, columns).keys()
        and len(cells) >= len(required)
        and not any(map(is_file_name, cells))
    )


def _likeness(cells: list[str], index: int, columns: Sequence[Column]) -> tuple[int, ...]:
    """Highest for the header. A title above it may hold a heading too, and so may a row that is split wrongly."""
    of_clips = any(map(may_head_clips, cells)) and not any(map(is_file_name, cells))
    several = sum(map(bool, cells)) > 1
    return _is_header(cells, columns), several, of_clips, -index, len(_positions(cells, columns)), len(cells)


def _positions(cells: list[str], columns: Sequence[Column]) -> dict[Column, list[int]]:
    keys = [heading_key(cell) for cell in cells]
    positions = {}
    for column in columns:
        own_keys = [key.rstrip("0123456789") for key in keys] if column.kind == "texts" else keys
        for name in map(heading_key, (column.name, *column.aliases) if column != FILE else ()):
            if name in own_keys:
                positions[column] = [position for position, key in enumerate(own_keys) if key == name]
                break
    return positions
