"""A table's file as rows of text, before anything is known about its columns."""

import csv
import io
import json
import re
import zipfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import charset_normalizer
import pandas as pd
import python_calamine

from vimem.data.matching import is_file_name
from vimem.errors import VimemError

MAX_BYTES = 64 * 2**20
MAX_ROWS = 1_000_000
MAX_CELLS = 20_000_000
MAX_LINE_CHARACTERS = 100_000

WORKBOOK_SUFFIXES = frozenset({".ods", ".xls", ".xlsb", ".xlsm", ".xlsx"})
RECORD_SUFFIXES = frozenset({".json", ".parquet"})
TABLE_SUFFIXES = WORKBOOK_SUFFIXES | RECORD_SUFFIXES | {".csv", ".tsv", ".txt"}

# Text that a spreadsheet would run, behind any apostrophes. vimem adds one apostrophe, and takes it off again.
FORMULA = re.compile(r"['\s]*[-=+@]")
LIST_SEPARATOR = "\x1f"  # between the items of a JSON list that fills one cell
# What people, spreadsheets, R, pandas and databases write for a missing value, in lower case.
MISSING = frozenset(
    {"", "-", "--", "\u2013", "\u2014", "?", "na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none"}
)
NUMBER = re.compile(r"[-+]?[.,]?[0-9][0-9.,]*(?:[eE][-+]?[0-9]+)? ?%?")
_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Row(NamedTuple):
    line: int
    cells: list[str]
    open_quote: int = 0  # the line of an unclosed quotation mark: a fault, if this is the right way to split the text


def place(path: Path, line: int) -> str:
    """Name a row in a message."""
    return f"{path}, {'entry' if path.suffix.lower() in RECORD_SUFFIXES else 'line'} {line}"


def read_sheets(path: Path) -> list[Iterator[Row]]:
    """Each way to see the file as rows: a workbook's visible sheets, or text split at each usual separator."""
    data, suffix = _read_bytes(path), path.suffix.lower()
    try:
        if suffix in WORKBOOK_SUFFIXES:
            return _workbook_sheets(path, data)
        if suffix == ".parquet":
            return [_record_rows(path, _parquet_records(path, data))]
        text = _decode(path, data)
        if suffix == ".json":
            return [_record_rows(path, json.loads(text))]
    except (ValueError, OSError, RecursionError, zipfile.BadZipFile, python_calamine.CalamineError) as error:
        raise VimemError(f"{path} is not a readable {suffix} file: {error}") from error
    _check_size(path, rows=max(text.count("\n"), text.count("\r")) - 1)
    # The empty line at the end comes back as an empty row, unless an open quotation mark swallows it.
    lines = [*io.StringIO(text, newline=None), "\n"]
    if len(longest := max(lines, key=len)) > MAX_LINE_CHARACTERS:
        raise VimemError(f"{place(path, lines.index(longest) + 1)} is longer than {MAX_LINE_CHARACTERS:,} characters")
    return [_text_rows(lines, separator) for separator in "\t;,|"]


def read_text(path: Path) -> str:
    return _decode(path, _read_bytes(path))


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise VimemError(f"cannot read {path}: {error.strerror}") from error
    _check_size(path, size_bytes=len(data))
    return data


def _check_size(path: Path, size_bytes: int = 0, rows: int = 0, columns: int = 0) -> None:
    if size_bytes > MAX_BYTES or rows > MAX_ROWS or rows * columns > MAX_CELLS:
        raise VimemError(
            f"{path} is too large: a table may hold {MAX_BYTES >> 20} MiB, {MAX_ROWS:,} rows and {MAX_CELLS:,} cells"
        )


def _decode(path: Path, data: bytes) -> str:
    # Names and numbers are too unlike prose for the library's own ranking, which takes some UTF-8 for Windows-1252.
    readings = charset_normalizer.from_bytes(data, cp_isolation=_ENCODINGS, threshold=float("inf"))
    text = min(readings, key=lambda reading: _ENCODINGS.index(reading.encoding), default=None)
    if text is None or "\0" in str(text):
        raise VimemError(f"{path} is not text; save the table as CSV in UTF-8, or as an .xlsx workbook")
    return str(text)


def _text_rows(lines: list[str], separator: str) -> Iterator[Row]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    start = 0
    with suppress(csv.Error):  # a cell of many lines has outgrown the csv module's limit
        for cells in reader:
            own = lines[start : reader.line_num]
            if len(own) > 1 and (reader.line_num == len(lines) or _swallows_rows(cells, own, separator)):
                break
            yield Row(start + 1, [_unguard(cell.strip()) for cell in cells])
            start = reader.line_num
    for line, text in enumerate(lines[start:], start + 1):
        yield Row(line, text.strip().split(separator), open_quote=start + 1)


def _swallows_rows(cells: list[str], lines: list[str], separator: str) -> bool:
    """Whether a row of several lines is in truth several rows, between two quotation marks that are no pair."""
    quoted, plain = r' *"(?:[^"]|"")*+" *', f"[^{separator}\n]*"
    if not re.fullmatch(f"(?>{quoted}|{plain})(?:[{separator}](?>{quoted}|{plain}))*\n?", "".join(lines)):
        return True  # text follows the closing mark, so that mark opens a later cell

    def kind(cell: str) -> str:
        cell = cell.strip().strip('"')
        return (
            "file" if is_file_name(cell) else "number" if NUMBER.fullmatch(cell) else "text" if " " in cell else "word"
        )

    # A line looks like a row if it has file names and numbers where this row has its first ones.
    kinds = {position: kind(cell) for position, cell in enumerate(cells) if "\n" not in cell}
    telling = [pair for pair in kinds.items() if pair[1] in ("file", "number")][:2] or list(kinds.items())
    split = [line.split(separator) for line in lines if separator in line]
    return sum(all(at < len(parts) and kind(parts[at]) == own for at, own in telling) for parts in split) > 1


def _unguard(cell: str) -> str:
    return cell[1:].strip() if cell[:1] == "'" and FORMULA.match(cell) else cell


def _workbook_sheets(path: Path, data: bytes) -> list[Iterator[Row]]:
    if zipfile.is_zipfile(io.BytesIO(data)):
        _check_size(path, size_bytes=sum(member.file_size for member in zipfile.ZipFile(io.BytesIO(data)).infolist()))
    book = python_calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    visible = [sheet for sheet in book.sheets_metadata if sheet.visible == python_calamine.SheetVisibleEnum.Visible]
    sheets = [book.get_sheet_by_name(sheet.name, load_merged_cells=False) for sheet in visible]
    for sheet in sheets:
        _check_size(path, rows=sheet.total_height, columns=sheet.total_width + 1)
    grids = [sheet.to_python(skip_empty_area=False) for sheet in sheets]
    return [(Row(line, list(map(_cell_text, cells))) for line, cells in enumerate(grid, 1)) for grid in grids]


def _parquet_records(path: Path, data: bytes) -> list[dict]:
    from pyarrow.parquet import ParquetFile  # slow to import, and seldom needed

    file = ParquetFile(io.BytesIO(data))
    size_bytes = sum(file.metadata.row_group(group).total_byte_size for group in range(file.num_row_groups))
    _check_size(path, size_bytes, file.metadata.num_rows, file.metadata.num_columns)
    return file.read().to_pylist()


def _record_rows(path: Path, records: object) -> Iterator[Row]:
    if not isinstance(records, list) or not all(isinstance(record, dict) for record in records):
        raise VimemError(f'{path} is not a list of objects, such as [{{"file": "clip.mp4", "score": 0.8}}]')
    header = list({key: None for record in records for key in record})
    _check_size(path, rows=len(records), columns=len(header))
    yield Row(0, header)
    for number, record in enumerate(records, 1):
        yield Row(number, [_cell_text(record.get(key)) for key in header])


def _cell_text(cell: object) -> str:
    if isinstance(cell, list):
        return LIST_SEPARATOR.join(map(_cell_text, cell))
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))  # a spreadsheet holds the id 7494 as 7494.0
    return "" if pd.isna(cell) else str(cell).strip().encode(errors="replace").decode()
