"""Set a table of results for a terminal, Markdown or LaTeX."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from vimem.errors import VimemError
from vimem.output import check_outputs, whole_file
from vimem.report.table import SUFFIXES, write_table

GENERATED_NOTE = "Figures on generated data show that the code works. They say nothing about people."

_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
)


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame  # a column X_sd is the spread of the column X
    notes: list[str]
    inputs: list[Path]


def write_result(result: Result, path: Path) -> None:
    suffix, setters = path.suffix.lower(), {".md": markdown, ".tex": latex}
    if suffix not in (*SUFFIXES, *setters):
        raise VimemError(f"cannot write {path}: its name must end in {', '.join((*SUFFIXES, *setters))}")
    check_outputs([path], result.inputs)
    if suffix in SUFFIXES:
        write_table(result.table, path)
    else:
        with whole_file(path) as draft:
            draft.write_bytes(setters[suffix](result).encode())


def plain_text(result: Result) -> str:
    rows, numeric = _cells(result.table)
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    pads = [str.rjust if right else str.ljust for right in numeric]
    lines = ["  ".join(pad(cell, width) for pad, cell, width in zip(pads, row, widths, strict=True)) for row in rows]
    return "\n".join([*map(str.rstrip, lines), "", *result.notes])


def markdown(result: Result) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", text)

    (header, *body), numeric = _cells(result.table)
    rule = ["---:" if right else "---" for right in numeric]
    lines = [f"| {' | '.join(map(escape, row))} |" for row in (header, rule, *body)]
    return "\n\n".join(["\n".join(lines), *map(escape, result.notes)]) + "\n"


def latex(result: Result) -> str:
    """A tabular that needs no package, with the notes as comments."""
    rows, numeric = _cells(result.table)
    header, *body = (" & ".join(cell.translate(_LATEX) for cell in row) + r" \\" for row in rows)
    alignment = "".join("r" if right else "l" for right in numeric)
    lines = [rf"\begin{{tabular}}{{{alignment}}}", r"\hline", header, r"\hline", *body, r"\hline", r"\end{tabular}"]
    return "\n".join([*(f"% {_one_line(note)}" for note in result.notes), *lines]) + "\n"


def _cells(table: pd.DataFrame) -> tuple[list[list[str]], list[bool]]:
    """The header and the rows as text, and which columns hold numbers."""
    columns, numeric = [], []
    for name in table.columns[~table.columns.str.endswith("_sd")]:
        # Squared errors of scores between 0 and 1 are near 0.005.
        decimals = 4 if name.endswith("mse") or "metric" in table else 3
        spreads = table.get(f"{name}_sd", [None] * len(table))
        cells = [_cell(value, spread, decimals) for value, spread in zip(table[name], spreads, strict=True)]
        columns.append([name.replace("_term", "-term").replace("_", " "), *cells])
        numeric.append(pd.api.types.is_numeric_dtype(table[name]))
    return [list(row) for row in zip(*columns, strict=True)], numeric


def _cell(value: object, spread: float | None, decimals: int) -> str:
    if pd.isna(value):
        return ""
    if not isinstance(value, float):
        return _one_line(str(value))
    return f"{value:.{decimals}f}" + ("" if pd.isna(spread) else f" ± {spread:.{decimals}f}")


def _one_line(text: str) -> str:
    return " ".join(text.split())
