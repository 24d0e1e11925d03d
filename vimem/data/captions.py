"""Read captions, and give each clip its own."""

import logging
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path

import pandas as pd

from vimem.data.clip_column import may_head_clips
from vimem.data.header import find_header
from vimem.data.matching import clip_name, is_file_name, match_names, some
from vimem.data.sheets import MISSING, place
from vimem.data.tables import FILE, Column, has_columns, read_table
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
    table = _read(path, [FILE, CAPTIONS], clips)
    table = table[table["captions"].astype(bool)]
    if (nameless := table["file"] == "").any():
        raise VimemError(f"{place(path, nameless.idxmax())}: the caption names no clip")
    return _by_clip(table["file"], table["captions"])


def read_sentences(path: Path) -> dict[str, tuple[str, ...]]:
    """The same for a table that stands for its clips. A row may lack a caption, and one with no name is "line 7"."""
    alone = has_columns(path, [CAPTIONS]) and not find_header(path, [CAPTIONS]).spare
    table = _read(path, [CAPTIONS]).assign(file="") if alone else _read(path, [FILE, CAPTIONS])
    headings = find_header(path, [FILE, CAPTIONS], header_optional=True).header if not alone else []
    of_clips = any(map(may_head_clips, headings)) or any(map(is_file_name, table["file"]))
    if not of_clips and table["file"].duplicated().any():  # a column such as the scene, which names no row
        table["file"] = ""
    return _by_clip([name or f"line {line}" for line, name in table["file"].items()], table["captions"])


def _read(path: Path, columns: list[Column], clips: Collection[str] = ()) -> pd.DataFrame:
    table = read_table(path, columns, clips=clips, header_optional=True)
    table["captions"] = pd.Series(real_captions(path, table["captions"]), table.index, object)
    if not any(table["captions"]):
        raise VimemError(f"{path} holds no captions")
    return table


def _by_clip(names: Iterable[str], texts: Iterable[tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    captions: dict[str, list[str]] = {}
    for name, some_texts in zip(names, texts, strict=True):
        captions.setdefault(clip_name(name), []).extend(some_texts)
    return {name: tuple(dict.fromkeys(all_texts)) for name, all_texts in captions.items()}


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
