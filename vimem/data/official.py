"""Read the feature files that come with MediaEval 2018 and 2019."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from vimem.data.folders import walk
from vimem.data.matching import clip_id
from vimem.errors import ClipError, VimemError

MAX_FILE_BYTES = 16 * 2**20
MAX_DEPTH = 8  # how many folders down from the root a table or a feature's folder may lie
HOG_QUANTILES = 32

_WHOLE_CLIP = ("",)
_KEY_FRAMES = ("-0", "-56", "-112")
_PAIRS = re.compile(r"(?:\s*+[^\s:]++:[^\s:]++)*+\s*+")


def _numbers(words: list[str]) -> np.ndarray:
    values = np.array(words, dtype=np.float64)
    if not (np.abs(values) <= np.finfo(np.float32).max).all():
        raise ValueError("it holds a number that is not finite")
    return values


def _dense(text: str, length: int) -> np.ndarray:
    values = _numbers(text.replace(",", " ").split())
    if len(values) != length:
        raise ValueError(f"it has {len(values)} numbers, not {length}")
    return values


def _pairs(text: str) -> tuple[np.ndarray, np.ndarray]:
    if not _PAIRS.fullmatch(text):
        raise ValueError("it is not a list of pairs such as 12:0.5")
    values = _numbers(text.replace(":", " ").split())
    return values[::2], values[1::2]


def _sparse(text: str, length: int, first: int = 0) -> np.ndarray:
    bins, values = _pairs(text)
    if (wrong := (bins < first) | (bins >= first + length) | (bins != bins.round())).any():
        raise ValueError(f"it has bin {bins[wrong][0]:g}, and bins run from {first} to {first + length - 1}")
    positions = bins.astype(int) - first
    if np.bincount(positions).max() > 1:
        raise ValueError("it lists a bin twice")
    return np.bincount(positions, values, minlength=length)


def _shares(counts: np.ndarray) -> np.ndarray:
    if (counts < 0).any():
        raise ValueError("it holds a negative count")
    return counts / (counts.sum() or 1)


def _color_histogram(text: str) -> np.ndarray:
    channels = [line for line in text.splitlines() if line.strip()]
    if len(channels) != 3:
        raise ValueError(f"it has {len(channels)} lines, not one for each of 3 channels")
    return np.concatenate([_shares(_sparse(channel, 256)) for channel in channels])


def _hog(text: str) -> np.ndarray:
    """The file tells how often each value occurs. Quantiles give that a fixed length, whatever the values' range."""
    values, frequencies = _pairs(text)
    if not frequencies.any():
        raise ValueError("every frequency is 0")
    levels = (np.arange(HOG_QUANTILES) + 0.5) / HOG_QUANTILES
    return np.quantile(values, levels, weights=_shares(frequencies), method="inverted_cdf")


@dataclass(frozen=True)
class _Format:
    folder: str  # a pattern for the folder's name, in lower case and without punctuation
    endings: tuple[str, ...]  # a clip has a file for each
    parse: Callable[[str], np.ndarray]


_FORMATS = {
    "c3d": _Format("c3d", _WHOLE_CLIP, partial(_dense, length=101)),
    "hmp": _Format("hmp", _WHOLE_CLIP, lambda text: _shares(_sparse(text, 6075, first=1))),
    "inception": _Format("inception(v3)?", _KEY_FRAMES, partial(_sparse, length=1000)),
    "color_histogram": _Format("colou?rhistogram", _KEY_FRAMES, _color_histogram),
    "hog": _Format("hog", _KEY_FRAMES, _hog),
    "lbp": _Format("lbp", _KEY_FRAMES, lambda text: _shares(_dense(text, 122))),
    "aesthetics": _Format("aesthetic.*", _WHOLE_CLIP, partial(_dense, length=109)),
}
OFFICIAL_LENGTHS = {
    "c3d": 101,
    "hmp": 6075,
    "inception": 3 * 1000,
    "color_histogram": 3 * 3 * 256,
    "hog": 3 * HOG_QUANTILES,
    "lbp": 3 * 122,
    "aesthetics": 109,
}


def feature_of(folder: Path) -> str | None:
    """The feature that a folder of this name holds."""
    key = re.sub(r"[\W_]", "", folder.name.lower()).removesuffix("test")
    return next((name for name, form in _FORMATS.items() if re.fullmatch(form.folder, key)), None)


def find_official(root: Path, skip: Callable[[Path], bool] = lambda folder: False) -> dict[str, Path]:
    """The folder of each feature at or below `root`. Of the aesthetics, that is the means and never the medians."""
    if not root.is_dir():
        raise VimemError(f"{root} is not a folder")
    files = walk(root, lambda folder: skip(folder) or len(folder.relative_to(root).parts) > MAX_DEPTH)
    found: dict[str, Path] = {}
    for folder in sorted({path.parent for path in files if path.suffix == ".txt"}):
        named = folder.resolve() if folder == root else folder
        name = feature_of(named.parent if named.name.lower() in ("mean", "means") else named)
        if name and "median" not in named.name.lower():
            if name in found and found[name] not in folder.parents:  # the outer one holds only notes
                raise VimemError(f"{found[name]} and {folder} both hold {name} files; name one set, or move one away")
            found[name] = folder
    return found


def official_ids(name: str, folder: Path) -> set[str]:
    """The clips that have files in a feature's folder."""
    ending = f"{_FORMATS[name].endings[0]}.txt"
    return {path.name.removesuffix(ending) for path in folder.glob(f"[!.]*{ending}")}


def read_official(name: str, folder: Path, file: str) -> np.ndarray | None:
    """A clip's feature as (OFFICIAL_LENGTHS[name],) float32, or None if it has no file."""
    stem = clip_id(file).rpartition("/")[2]
    for spelling in (stem, f"video{stem}") if stem.isdigit() else (stem,):
        paths = [folder / f"{spelling}{ending}.txt" for ending in _FORMATS[name].endings]
        if any(path.exists() for path in paths):
            return np.concatenate([_read_file(path, _FORMATS[name].parse) for path in paths], dtype=np.float32)
    return None


def _read_file(path: Path, parse: Callable[[str], np.ndarray]) -> np.ndarray:
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than {MAX_FILE_BYTES >> 20} MiB")
        if not (text := path.read_text(encoding="utf-8-sig").strip()):
            raise ValueError("it is empty")
        return parse(text)
    except OSError as error:
        raise ClipError(f"cannot read {path}: {error.strerror}") from error
    except ValueError as error:
        raise ClipError(f"{path} is damaged: {str(error)[:100]}") from error
