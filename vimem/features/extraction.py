"""Features for many clips: from the cache where they are there, and into it where they were not."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch

from vimem.errors import ClipError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.cache import Arrays, Cache
from vimem.features.stream import Source, stream
from vimem.progress import progress


@dataclass(frozen=True)
class Extracted:
    spans_s: np.ndarray  # (W, 2) each window's start and end
    values: Arrays  # (W, ...) per feature
    note: str = ""  # what was done about a flaw in the file


def extract(
    paths: Sequence[Path], features: Mapping[str, Feature], device: torch.device, cache: Cache
) -> Iterator[tuple[int, Extracted | ClipError]]:
    """Yield (position in `paths`, its features or its fault) once for each path, as they become ready."""
    copies: dict[str, list[int]] = defaultdict(list)
    for position, path in enumerate(progress(paths, "Checking")):
        try:
            copies[cache.clip_key(path)].append(position)
        except ClipError as error:
            yield position, error

    known: dict[str, Arrays] = {}
    lacking: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for key in progress(copies, "Loading"):
        entries = {name: entry for name, feature in features.items() if (entry := cache.get(feature.shelf, key))}
        values = {name: entry["values"] for name, entry in entries.items()}
        if missing := tuple(name for name in features if name not in values):
            known[key] = values
            lacking[missing].append(key)
        else:
            clip = Extracted(next(iter(entries.values()))["spans_s"], values)
            yield from ((position, clip) for position in copies[key])

    for missing, keys in lacking.items():
        sources = [paths[copies[key][0]] for key in keys]
        for number, outcome in compute(sources, {name: features[name] for name in missing}, device):
            key, values = keys[number], known.pop(keys[number])
            if not cache.still_holds(sources[number], key):
                outcome = ClipError("the file changed while it was being read")
            if isinstance(outcome, Extracted):
                for name in missing:
                    cache.put(features[name].shelf, key, {"values": outcome.values[name], "spans_s": outcome.spans_s})
                outcome = Extracted(outcome.spans_s, values | outcome.values)
            yield from ((position, outcome) for position in copies[key])


def compute(
    sources: Sequence[Source], features: Mapping[str, Feature], device: torch.device
) -> Iterator[tuple[int, Extracted | ClipError]]:
    """The same, with no cache."""

    def rows(batch: Batch) -> list[Extracted]:
        columns = {name: feature(batch) for name, feature in features.items()}
        arrays = {name: column.cpu().numpy() for name, column in columns.items()}
        return [
            Extracted(np.array([[window.start_s, window.end_s]]), {name: arrays[name][[row]] for name in features})
            for row, window in enumerate(batch.windows)
        ]

    windows: dict[int, list[Extracted]] = defaultdict(list)
    samplings = {sampling for feature in features.values() for sampling in feature.samplings}
    for number, event in stream(sources, features.values(), samplings, rows, device):
        if isinstance(event, Extracted):
            windows[number].append(event)
        else:
            parts = windows.pop(number, [])
            yield number, event or _joined(parts)


def _joined(windows: list[Extracted]) -> Extracted | ClipError:
    values = {name: np.concatenate([window.values[name] for window in windows]) for name in windows[0].values}
    if broken := [name for name, value in values.items() if not np.isfinite(value).all()]:
        return ClipError(f"{broken[0]} came out as not a number; set VIMEM_FLOAT32=1 in case 16 bits overflowed")
    return Extracted(np.concatenate([window.spans_s for window in windows]), values)
