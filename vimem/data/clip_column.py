"""Tell from its values which of a table's columns names the clips."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from vimem.data.matching import is_file_name, match_names, name_key, some
from vimem.data.sheets import NUMBER
from vimem.errors import VimemError

SAMPLE_ROWS = 1_000  # tell whether a column holds numbers or file names
NUMBER_WEIGHT = 0.1  # any column of small numbers matches 1.jpg, 2.jpg and so on, so such a match says little

# These are matched against `heading_key`.
_CLIP_HEADING = re.compile(r"(file|path|video|clip|movie|image|img|picture|photo|media|stimulus)+(name|id|no|number)?")
_VAGUE_HEADINGS = ("id", "name")
_COUNTER_HEADING = re.compile(r"(unnamed|column|level)[0-9]+|index|idx|row(id|no|number)?|line|rank|order|n|no|nr|")


def heading_key(heading: str) -> str:
    """A heading without its letter case and punctuation."""
    return re.sub(r"[\W_]+", "", heading.casefold())


def may_head_clips(heading: str) -> bool:
    key = heading_key(heading)
    return key in _VAGUE_HEADINGS or bool(_CLIP_HEADING.fullmatch(key))


def list_headings(header: Sequence[str]) -> str:
    return f"its headings are {some([repr(heading[:40]) for heading in header if heading], 20)}"


@dataclass(frozen=True, eq=False)
class Candidate:
    heading: str
    cells: list[str]

    @cached_property
    def holds_numbers(self) -> bool:
        return self._mostly(NUMBER.fullmatch)

    @cached_property
    def holds_files(self) -> bool:
        return self._mostly(is_file_name) and 2 * self.cells.count("") < len(self.cells)

    @cached_property
    def keys(self) -> list[str]:
        known = {cell: name_key(cell) for cell in set(self.cells)}
        return [known[cell] for cell in self.cells]

    @property
    def is_varied(self) -> bool:
        return 2 * len(set(self.cells)) > len(self.cells)

    @property
    def is_file(self) -> bool:
        return heading_key(self.heading) == "file"

    @property
    def has_clip_heading(self) -> bool:
        return bool(_CLIP_HEADING.fullmatch(heading_key(self.heading)))

    def _mostly(self, test: Callable[[str], object]) -> bool:
        sample = list(islice(filter(None, self.cells), SAMPLE_ROWS))
        return 2 * sum(bool(test(cell)) for cell in sample) > len(sample)


def plausible(columns: Sequence[Candidate]) -> list[Candidate]:
    """Less the row numbers, and other numbers where some column is plainly about files."""
    has_better = any(column.holds_files or column.has_clip_heading for column in columns)
    return [
        column
        for column in columns
        if column.has_clip_heading
        or not (column.holds_numbers and (has_better or _COUNTER_HEADING.fullmatch(heading_key(column.heading))))
    ]


def choose_clip_column(
    path: Path, header: Sequence[str], columns: Sequence[Candidate], clips: Collection[str]
) -> Candidate:
    """The one of `columns` that names the `clips` or, where those are not known, that looks most like it."""
    known, columns = set(map(name_key, clips)), plausible(columns)
    found = _naming(columns, known) if clips else _likeliest(columns)
    headings = list_headings(header)
    if not found:
        examples = "".join(
            f"; {column.heading!r} holds {some(dict.fromkeys(filter(None, column.cells)), 3)}"
            for column in _likeliest(columns)[:1]
        )
        which = f", which are {some(clips, 3)}" if clips else ""
        raise VimemError(f"{path}: no column names the clips{which}; {headings}{examples}")

    all_numbers = all(column.holds_numbers for column in found)
    found = [column for column in found if column.is_file and (all_numbers or not column.holds_numbers)] or found
    for other in found[1:]:
        pairs = zip(found[0].keys, other.keys, strict=True)
        if any(one != two and (not clips or (one in known and two in known)) for one, two in pairs):
            raise VimemError(
                f"{path}: both {found[0].heading!r} and {other.heading!r} could name the clips; {headings}. "
                "Call the right column file, or delete the other"
            )
    # Those that are left agree, as a name and a path do.
    return max(found, key=lambda column: _fit(column, clips)) if found[1:] else found[0]


def _naming(columns: Sequence[Candidate], known: set[str]) -> list[Candidate]:
    """Those that name at least half as many clips as the best."""
    counts = [
        len(known.intersection(column.keys)) * (NUMBER_WEIGHT if column.holds_numbers and not column.is_file else 1)
        for column in columns
    ]
    return [column for column, count in zip(columns, counts, strict=True) if count and 2 * count >= max(counts)]


def _likeliest(columns: Sequence[Candidate]) -> list[Candidate]:
    signs = [
        (column.holds_files, column.has_clip_heading, may_head_clips(column.heading), not column.holds_numbers)
        for column in columns
    ]
    best = max(signs, default=None)
    return [column for column, own in zip(columns, signs, strict=True) if own == best]


def _fit(column: Candidate, clips: Collection[str]) -> tuple[bool, bool, int]:
    try:
        count = len(match_names(column.cells, clips or column.cells))
    except VimemError:  # it lacks the folder or the suffix that tells two clips apart
        count = 0
    return count > 0, column.has_clip_heading, count
