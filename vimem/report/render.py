"""Fill the pages' templates, in which everything is escaped unless it is marked as markup."""

import math
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined

from vimem.output import whole_file

TEMPLATES = Environment(
    loader=PackageLoader("vimem.report"),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


def write_html(path: Path, template: str, **values: Any) -> None:
    # A file name that is not valid UTF-8 reaches Python with lone surrogates, which UTF-8 cannot hold.
    with whole_file(path) as draft, draft.open("wb") as file:
        TEMPLATES.get_template(template).stream(values).dump(file, encoding="utf-8", errors="replace")


def clock(time_s: float) -> str:
    """To the millisecond, which is enough to find a frame."""
    minutes, ms = divmod(round(1000 * time_s), 60_000)
    return f"{f'{minutes // 60}:{minutes % 60:02}' if minutes >= 60 else minutes}:{ms / 1000:06.3f}"


def score_decimals(scores: Iterable[float]) -> int:
    """Enough decimals for the scale that `scores` are on: 0.857 from 0 to 1, and 85.7 from 0 to 100."""
    largest = max(map(abs, scores), default=0.0) or 1.0
    return max(0, 2 - math.floor(math.log10(largest / 2)))


def score_format(scores: Iterable[float]) -> Callable[[float], str]:
    return f"{{:z.{score_decimals(scores)}f}}".format
