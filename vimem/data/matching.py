"""Pair the names in a table with the names of clips."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from itertools import islice, product
from pathlib import Path, PurePosixPath

from vimem.errors import VimemError
from vimem.video.suffixes import IMAGE_SUFFIXES, MEDIA_SUFFIXES, OTHER_MEDIA_SUFFIXES, VIDEO_SUFFIXES


def clip_name(name: str) -> str:
    """A clip's name, spelled the same whether Windows, macOS or Linux wrote it down."""
    return unicodedata.normalize("NFC", name.strip()).replace("\\", "/").removeprefix("./")


def clip_id(name: str) -> str:
    """A clip's name without its media suffix: `video10.webm` is `video10`, and `my.clip` stays as it is."""
    stem, dot, suffix = (name := clip_name(name)).rpartition(".")
    return stem if stem and dot + suffix.lower() in MEDIA_SUFFIXES else name


def is_file_name(text: str) -> bool:
    """Whether it ends in the suffix of a video or an image, and is no web address."""
    suffix = text[text.rfind(".") :].strip().lower()
    return (suffix in MEDIA_SUFFIXES or suffix in OTHER_MEDIA_SUFFIXES) and "://" not in text


def name_key(name: str) -> str:
    """What any two names that `match_names` could pair have in common."""
    return _loosely(name).rpartition("/")[2]


def some(names: Collection[str], shown: int = 5) -> str:
    """The first few names, for a message."""
    rest = f" and {len(names) - shown:,} more" if len(names) > shown else ""
    return ", ".join(islice(names, shown)) + rest


def match_names(names: Iterable[str], others: Iterable[str], table: Path | None = None) -> dict[str, str]:
    """Pair `names` with `others`, one to one. A name that could be either of two others is an error in `table`.

    The closest matches go first. Then either side may leave out leading folders, then the suffix,
    and last the letter case, and the zeros or the word "video" before a number and the ".0" after it.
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
                    raise _ambiguous(name, partners[name], other, table)
                if owners.setdefault(other, name) != name:
                    raise _ambiguous(other, owners[other], name, table)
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
    return re.sub(r"(^|/)(?:video)?0*([0-9]+)(?:\.0)?$", r"\1\2", clip_id(name).casefold())


def _video_and_image(*names: str) -> bool:
    """A thumbnail does not stand in for its video."""
    suffixes = {PurePosixPath(name).suffix.lower() for name in names}
    return bool(suffixes & VIDEO_SUFFIXES and suffixes & IMAGE_SUFFIXES)


def _ambiguous(name: str, first: str, second: str, table: Path | None) -> VimemError:
    message = f"{name} could be {first} or {second}; name each clip in the table with its folder and suffix"
    return VimemError(f"{table}: {message}" if table else message)
