"""Fill the pages' templates, in which everything is escaped unless it is marked as markup."""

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
