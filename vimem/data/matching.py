"""Pair the names in a table with the names of clips."""

import re
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, product
from pathlib import PurePosixPath

from vimem.data.tables import clip_id, clip_name
from vimem.errors import VimemError
from vimem.video.suffixes import IMAGE_SUFFIXES, VIDEO_SUFFIXES


def some(names: Collection[str], shown: int = 5) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(islice(names, shown)) + rest


def match_names(names: Iterable[str], others: Iterable[str]) -> dict[str, str]:
    """Pair `names` with `others`, one to one. A name that could be either of two others is an error.

    The closest matches go first. Then either side may leave out leading folders, then the suffix,
    and last the letter case, and the zeros or the word "video" before a number.
    """
    free_names, free_others = dict.fromkeys(names), dict.fromkeys(others)
    matches = {}
    for spell, whole in product((clip_name, clip_id, _loosely), (True, False)):
        partners: dict[str, str] = {}
        owners: dict[str, str] = {}
        forward = _ending_in(free_names, free_others, spell, whole)
        backward = ((name, other) for other, name in _ending_in(free_others, free_names, spell, whole))
        for pairs in (forward, backward):
            for name, other in pairs:
                if partners.setdefault(name, other) != other:
                    raise _ambiguous(name, partners[name], other)
                if owners.setdefault(other, name) != name:
                    raise _ambiguous(other, owners[other], name)
        for name, other in partners.items():
            del free_names[name], free_others[other]
        matches.update(partners)
        if not (free_names and free_others):
            break
    return matches


def _ending_in(
    names: Iterable[str], endings: Iterable[str], spell: Callable[[str], str], whole: bool
) -> Iterator[tuple[str, str]]:
    spelled = defaultdict(list)
    for ending in endings:
        spelled[spell(ending)].append(ending)
    for name in names:
        parts = spell(name).split("/")
        for start in range(1 if whole else len(parts)):
            for ending in spelled.get("/".join(parts[start:]), ()):
                if name == ending or not _video_and_image(name, ending):
                    yield name, ending


def _loosely(name: str) -> str:
    return re.sub(r"(^|/)(?:video)?0*(?=[0-9]+$)", r"\1", clip_id(name).casefold())


def _video_and_image(*names: str) -> bool:
    """A thumbnail does not stand in for its video."""
    suffixes = {PurePosixPath(name).suffix.lower() for name in names}
    return bool(suffixes & VIDEO_SUFFIXES and suffixes & IMAGE_SUFFIXES)


def _ambiguous(name: str, first: str, second: str) -> VimemError:
    return VimemError(f"{name} could be {first} or {second}; name each clip in the table with its folder and suffix")
