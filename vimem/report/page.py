"""A self-contained page of text, tables and plots."""

import io
import warnings
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import matplotlib
import pandas as pd
from markupsafe import Markup
from matplotlib.figure import Figure
from matplotlib.text import Text

from vimem.report.render import write_html


@dataclass(frozen=True, eq=False)
class Section:
    """Blank lines divide `text` into paragraphs. The table's index is not shown, and figures have no mathtext."""

    heading: str
    text: str = ""
    table: pd.DataFrame | None = None
    figures: Sequence[Figure] = ()


def write_page(path: Path, title: str, intro: str, sections: Sequence[Section]) -> None:
    write_html(path, "page.html", title=title, intro=intro, sections=[lay_out(section) for section in sections])


def lay_out(section: Section) -> dict[str, Any]:
    """What the `section` macro of parts.html shows."""
    table = pd.DataFrame() if section.table is None else section.table
    return {
        "heading": section.heading,
        "text": section.text,
        "columns": [(name, pd.api.types.is_numeric_dtype(dtype)) for name, dtype in table.dtypes.items()],
        "rows": [[format_cell(value) for value in row] for row in table.itertuples(index=False, name=None)],
        "figures": [_inline_svg(figure) for figure in section.figures],
    }


def format_cell(value: Any, decimals: int = 3) -> str:
    if pd.isna(value):
        return "\N{EN DASH}"
    if pd.api.types.is_float(value):
        return f"{value:.2e}" if 0 < abs(value) < 0.5 * 10**-decimals else f"{value:.{decimals}f}"
    return str(value)


def _inline_svg(figure: Figure) -> Markup:
    """Inline, so that the stylesheet can turn a plot's black and white into the page's ink and paper."""
    for text in figure.findobj(Text):
        text.set_parse_math(False)
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "text.parse_math": False}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing from")  # the browser draws the text, in its own fonts
        figure.savefig(
            svg,
            format="svg",
            dpi=192,
            transparent=True,
            bbox_inches="tight",
            metadata=dict.fromkeys(["Creator", "Date", "Format", "Type"]),
        )
    document = svg.getvalue()
    return Markup(document[document.index("<svg") :])  # matplotlib has escaped the text
