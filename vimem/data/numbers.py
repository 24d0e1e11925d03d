"""A table's numbers, in whichever notation they are written."""

import re
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data.sheets import MISSING, place
from vimem.errors import VimemError


def read_numbers(path: Path, cells: pd.DataFrame) -> dict[str, pd.Series]:
    """Read every number with a decimal point, or every one with a decimal comma, whichever fits them all."""
    if cells.empty:
        return dict(cells.astype(float).items())
    texts = cells.stack()
    texts = texts[~texts.str.lower().isin(MISSING)]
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
    _check_percentages(path, texts, values)
    return dict(values.unstack().reindex(index=cells.index, columns=cells.columns).astype(float).items())


def _check_percentages(path: Path, texts: pd.Series, values: pd.Series) -> None:
    """81% may stand beside 0.64. Beside 64, which may be 64% or 80 times as much, it may not."""
    signed = texts.str.endswith("%")
    doubtful = signed.groupby(level=1).transform("any") & ~signed & (values.abs() > 1)
    if doubtful.any():
        line, name = doubtful.idxmax()
        other = signed.xs(name, level=1).idxmax()
        raise VimemError(
            f"{place(path, line)}: {name} {texts[line, name]!r} has no percent sign, and {texts[other, name]!r} on "
            f"line {other} has one; write them all with it, or all without"
        )


def _parse(texts: pd.Series, decimal: str, thousands: str) -> pd.Series:
    """NaN where a text is no finite number in this notation."""
    gap = f"[{thousands} '\u2019\u00a0\u202f]"
    whole = f"(?:[0-9]+|[1-9][0-9]{{0,2}}(?:{gap}[0-9]{{3}})+)"
    number = f"[-+]?(?:{whole}(?:[{decimal}][0-9]*)?|[{decimal}][0-9]+)(?:[eE][-+]?[0-9]+)?(?:[ \u00a0]?%)?"
    texts = texts.str.replace("\u2212", "-")
    plain = texts.where(texts.str.fullmatch(number), "nan").str.replace(gap, "", regex=True)
    values = plain.str.replace(decimal, ".").str.rstrip("%").astype(float) / np.where(plain.str.endswith("%"), 100, 1)
    return values.where(np.isfinite(values))
