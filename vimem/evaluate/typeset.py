"""Set a table of results for a terminal, Markdown or LaTeX."""

import re
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
from tabulate import tabulate

from vimem.errors import VimemError
from vimem.output import check_outputs, whole_file
from vimem.report.table import SUFFIXES, write_table

GENERATED_NOTE = "Figures on generated data show that the code works. They say nothing about people."
UNWRAPPED_CHARACTERS = 12  # a longer name in a LaTeX row is set as a paragraph

# tabulate and pandas both leave [ and * to be read as part of the \\ before them, and print | as a dash.
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "[": "{[}", "*": "{*}", "±": r"$\pm$"}
    | {"\N{EM SPACE}": r"\quad{}", "\N{ZERO WIDTH SPACE}": r"\allowbreak{}"}
)
# Where a long setting may go on to the next line.
_BREAKS = re.compile(r"([=/_,]|\.(?=\D)|[^\s=/_,.]{6}(?=[^\s=/_,.]{8}))(?=\S)")


@dataclass(frozen=True, eq=False)
class Narrow:
    """What fits one column of a paper."""

    cells: pd.DataFrame  # text: a name for each row, and then up to three columns of figures
    notes: list[str]  # those without which the figures would mislead


@dataclass(frozen=True, eq=False)
class Result:
    table: pd.DataFrame  # a column X_sd is the spread of the column X
    notes: list[str]
    narrow: Narrow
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


def as_text(table: pd.DataFrame) -> pd.DataFrame:
    """Each figure rounded, with its spread in the same cell."""
    text = pd.DataFrame(index=table.index)
    for name in table.columns[~table.columns.str.endswith("_sd")]:
        # Squared errors of scores between 0 and 1 are near 0.005.
        decimals = 4 if name.endswith("mse") or "metric" in table else 3
        form = f"{{:z.{decimals}f}}".format if pd.api.types.is_float_dtype(table[name]) else _one_line
        text[name] = [form(value) if pd.notna(value) else "" for value in table[name]]
        if f"{name}_sd" in table:
            text[name] += [f" ± {form(spread)}" if pd.notna(spread) else "" for spread in table[f"{name}_sd"]]
    return text.replace({"p": {"0.0000": "<0.0001"}})


def plain_text(result: Result) -> str:
    return "\n".join([_tabulate(as_text(result.table), "plain", _numeric(result.table)), "", *result.notes])


def markdown(result: Result) -> str:
    def escape(text: str) -> str:
        return re.sub(r"[\\`*_\[\]<>|~&$]", r"\\\g<0>", _one_line(text))

    table = _tabulate(as_text(result.table).map(escape), "pipe", _numeric(result.table))
    return "\n\n".join([table, *map(escape, result.notes)]) + "\n"


def latex(result: Result) -> str:
    """The narrow form, no wider than the line and with no package needed. The other notes are comments."""
    cells, notes = result.narrow.cells, result.narrow.notes
    names, figures = cells.iloc[:, 0], cells.iloc[:, 1:].map(_to_latex).replace("^-", "$-$", regex=True)
    layout = [r"\begin{minipage}{\linewidth}\centering\footnotesize\setlength{\tabcolsep}{4pt}"]
    if names.str.len().max() <= UNWRAPPED_CHARACTERS:
        names = names.map(_to_latex)
    else:  # the names wrap in the width that the figures leave
        widest = " ".join(max([_to_latex(heading), *column], key=len) for heading, column in figures.items())
        layout.append(rf"\settowidth{{\dimen0}}{{{widest}}}")
        layout.append(rf"\edef\namewidth{{\the\dimexpr\linewidth-\dimen0-{2 * len(cells.columns)}\tabcolsep}}")
        layout.append(r"\def\rowname#1{\parbox[t]{\namewidth}{\raggedright\strut#1\strut}}")
        breakable = names.str.replace(_BREAKS, "\\1\N{ZERO WIDTH SPACE}", regex=True)
        names = r"\rowname{" + breakable.map(_to_latex) + "}"
    lines = [
        *(f"% {_one_line(note)}" for note in result.notes if note not in notes),
        *layout,
        _tabulate(pd.concat([names, figures], axis=1), "latex_raw", list(figures)),
        rf"\par\smallskip\raggedright {_to_latex(' '.join(notes))}",
        r"\end{minipage}",
    ]
    return "\n".join(lines) + "\n"


def _tabulate(text: pd.DataFrame, style: str, numeric: list[str]) -> str:
    headings = [name.replace("_term", "-term").replace("_", " ") for name in text]
    sides = ["right" if name in numeric else "left" for name in text]
    return tabulate(text.to_numpy().tolist(), headings, style, disable_numparse=True, colalign=sides)


def _numeric(table: pd.DataFrame) -> list[str]:
    return list(table.select_dtypes("number"))


def _to_latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", _one_line(text).translate(_LATEX))


def _one_line(text: object) -> str:
    return re.sub(r"[^\S\N{EM SPACE}]+", " ", str(text))
