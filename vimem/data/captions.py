"""Read captions, and give each clip its own."""

import logging
import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

import pandas as pd

from vimem.data.matching import clip_name, match_names, some
from vimem.data.sheets import MISSING, place
from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError

log = logging.getLogger(__name__)

MAX_CAPTION_CHARACTERS = 2_000
CAPTIONS = Column("captions", "texts", aliases=("caption", "description", "descriptions", "caption_text"))
_NO_CAPTION = MISSING | {"#name?", "#ref!", "#value!", "#error!"}  # a spreadsheet takes "-a-dog" for a formula


def words(caption: str) -> list[str]:
    """A caption's words in lower case, split at hyphens, spaces and punctuation."""
    return re.findall(r"[^\W_]+", unicodedata.normalize("NFKC", caption).lower())


def read_captions(path: Path, clips: Collection[str] = ()) -> dict[str, tuple[str, ...]]:
    """The captions of each clip that has any. A clip may have several rows, or several columns."""
    table = read_table(path, [FILE, CAPTIONS], clips=clips, header_optional=True)
    captions: dict[str, list[str]] = {}
    for line, name, texts in zip(table.index, table["file"], real_captions(path, table["captions"]), strict=True):
        if texts:
            if not name:
                raise VimemError(f"{place(path, line)}: the caption names no clip")
            captions.setdefault(clip_name(name), []).extend(texts)
    if not captions:
        raise VimemError(f"{path} holds no captions")
    return {name: tuple(dict.fromkeys(texts)) for name, texts in captions.items()}


def real_captions(path: Path, cells: pd.Series) -> list[tuple[str, ...]]:
    """A table's column of captions, less those with no words and those that only mark a gap."""
    for line, texts in cells.items():
        if (length := max(map(len, texts), default=0)) > MAX_CAPTION_CHARACTERS:
            raise VimemError(
                f"{place(path, line)}: the caption has {length:,} characters; the limit is {MAX_CAPTION_CHARACTERS:,}"
            )
    return [tuple(text for text in texts if text.lower() not in _NO_CAPTION and words(text)) for texts in cells]


def captions_for(names: Sequence[str], captions: Path | Mapping[str, tuple[str, ...]]) -> list[tuple[str, ...]]:
    """The captions of each named clip, or () where it has none, from a table or from captions by name."""
    captions = read_captions(captions, names) if isinstance(captions, Path) else captions
    matches = match_names(names, captions)
    if not matches:
        raise VimemError(
            f"no caption matches a clip: the captions are for {some(captions)}; the clips are {some(names)}"
        )
    if bare := [name for name in names if name not in matches]:
        log.info("Clips without a caption (%d): %s", len(bare), some(bare))
    if unused := sorted(captions.keys() - matches.values()):
        log.info("Captions without a clip (%d): %s", len(unused), some(unused))
    return [captions[matches[name]] if name in matches else () for name in names]
