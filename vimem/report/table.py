"""Write a table of results as CSV, JSON or Parquet."""

import csv
import json
import re
import sys
from pathlib import Path

import pandas as pd

from vimem.data.folders import printable
from vimem.data.matching import clip_id
from vimem.data.sheets import FORMULA
from vimem.errors import VimemError
from vimem.output import whole_file

SUFFIXES = (".csv", ".json", ".parquet")


def check_table_suffix(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise VimemError(f"cannot write {path}: a table's name must end in {', '.join(SUFFIXES)}")


def write_table(table: pd.DataFrame, path: Path | None) -> None:
    """Write in the format that the suffix names, or with no path as CSV on standard output."""
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.write(csv_text(table).encode())  # UTF-8 like the file, whatever the locale
        return
    check_table_suffix(path)
    with whole_file(path) as draft:
        match path.suffix.lower():
            case ".csv":
                draft.write_bytes(csv_text(table).encode())
            case ".json":
                records = _printable(table).astype(object).where(table.notna(), None).to_dict("records")
                draft.write_bytes(json.dumps(records, indent=2, ensure_ascii=False).encode() + b"\n")
            case ".parquet":
                _printable(table).to_parquet(draft, index=False)


def csv_text(table: pd.DataFrame, header: bool = True) -> str:
    """CSV in which a spreadsheet finds no formula to run."""
    table = _printable(table)
    table = table.assign(**{name: table[name].map(_guard) for name in _text_columns(table)})
    text = table.to_csv(index=False, header=header, lineterminator="\n")
    # Some spreadsheets also end a cell at these characters, unless the cell is in quotation marks.
    if re.search(r"\r|[;\t][ \"]*[-=+@]", text):
        return table.to_csv(index=False, header=header, lineterminator="\n", quoting=csv.QUOTE_NONNUMERIC)
    return text


def _guard(cell: object) -> object:
    if not isinstance(cell, str) or not FORMULA.match(cell):
        return cell
    # A name such as -clip.mp4 is common, and in this form it still leads other programs to its file.
    return f"./{cell}" if cell.startswith("-") and clip_id(cell) != cell else f"'{cell}"


def _printable(table: pd.DataFrame) -> pd.DataFrame:
    columns = {
        name: pd.Series([printable(cell) if isinstance(cell, str) else cell for cell in table[name]], table.index)
        for name in _text_columns(table)
        if len(table)
    }
    return table.assign(**columns)


def _text_columns(table: pd.DataFrame) -> list[str]:
    return [name for name in table if not pd.api.types.is_numeric_dtype(table[name])]
