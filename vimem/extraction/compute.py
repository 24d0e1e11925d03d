"""Compute clips' features window by window, going on from the windows that an interrupted run had finished."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count
from pathlib import Path
from typing import Protocol

import numpy as np
import torch
from torch import Tensor

from vimem.cache import Arrays, Cache
from vimem.errors import ClipError, VimemError
from vimem.extraction.repeats import with_repeats
from vimem.extraction.stream import stream
from vimem.features.base import Feature
from vimem.features.batch import Batch, join_rows
from vimem.features.frame_memorability import FrameMemorability
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.frames import LONGEST_CLIP_S, Cuts, Sampling, Source, Window

MAPS = ("saliency", "regions")  # the details that come from the networks


@dataclass(frozen=True)
class Extracted:
    spans_s: np.ndarray  # (W, 2) each window's start and end
    values: Arrays  # (W, ...) per feature
    note: str = ""  # what was done about a flaw in the file
    details: list[Arrays] = field(default_factory=list)  # what an Inspector found in each window

    @property
    def regular(self) -> np.ndarray:
        """(W,) false for the windows that only a shot has."""
        return np.concatenate([one["regular"] for one in self.details] or [np.ones(len(self.spans_s), bool)])


class Inspector(Protocol):
    """Looks into each window and into each shot, while its frames are at hand."""

    features: Collection[Feature]  # that it runs itself
    samplings: Collection[Sampling]

    def __call__(self, batch: Batch, values: Arrays) -> list[Arrays]:
        """Each window's details, given the (B, ...) features. They say whether it is `regular`."""

    def traces(self, batch: Batch) -> bool:
        """Whether it will want gradients of the frames that the features encode."""

    def cuts(self, source: int) -> Cuts: ...

    def key(self, source: int) -> str:
        """Stands for all that the details depend on, but for the source's content."""

    def thin_out(self, details: list[Arrays]) -> None:
        """Called as a source's list grows, to drop what would fill the memory."""


class FinishedWindows:
    """The finished windows of long videos, kept in the cache until the whole video is."""

    def __init__(
        self, cache: Cache, files: Mapping[int, tuple[Path, str]], namespaces: list[str], inspector: Inspector | None
    ) -> None:
        """`files` holds each source's path and content key."""
        self._cache, self._files = cache, files
        self._namespaces = {
            number: cache.namespace("unfinished", __name__, namespaces, key, inspector and inspector.key(number))
            for number, (_, key) in files.items()
        }

    def load(self, number: int) -> Iterator[tuple[int, Extracted]]:
        """Each window's own number, which counts blank ones too, and the window."""
        for index in count():
            if not (entry := self._cache.get(self._namespaces[number], str(index))):
                return
            values, details = (
                {name.removeprefix(part): array for name, array in entry.items() if name.startswith(part)}
                for part in ("values.", "details.")
            )
            yield (
                entry["number"].item(),
                Extracted(entry["spans_s"], values, entry["note"], [details] if details else []),
            )

    def save(self, number: int, index: int, window_number: int, window: Extracted) -> None:
        if self._cache.still_holds(*self._files[number]):
            entry = {"spans_s": window.spans_s, "note": window.note, "number": np.array([window_number])}
            entry |= {f"values.{name}": array for name, array in window.values.items()}
            entry |= {f"details.{name}": array for details in window.details for name, array in details.items()}
            self._cache.put(self._namespaces[number], str(index), entry)

    def forget(self, number: int) -> None:
        self._cache.delete(self._namespaces[number])


def compute(
    sources: Sequence[Source] | Mapping[int, Source],
    features: Mapping[str, Feature],
    device: torch.device,
    inspector: Inspector | None = None,
    kept: FinishedWindows | None = None,
    shortcuts: Shortcuts = EXACT,
) -> Iterator[tuple[int, Extracted | ClipError]]:
    """Yield (source's number, its features or its fault) once for each source, as they become ready."""
    last_blocks: dict[str, set[int]] = defaultdict(set)
    for feature in (feature for feature in features.values() if feature.last_blocks):
        last_blocks[feature.backbones[0]].add(feature.last_blocks or 0)

    def rows(batch: Batch) -> list[tuple[Extracted, Window]]:
        batch = replace(batch, last_blocks=last_blocks, trace=bool(inspector and inspector.traces(batch)))
        if isinstance(scorer := features.get(FrameMemorability.name), FrameMemorability):
            batch = with_repeats(batch, scorer)
        arrays = {name: values_of(feature, batch).detach().cpu().numpy() for name, feature in features.items()}
        details = inspector(batch, arrays) if inspector else []
        return [
            (
                Extracted(
                    np.array([[window.start_s, window.end_s]]),
                    {name: array[[row]] for name, array in arrays.items()},
                    window.note,
                    details[row : row + 1],
                ),
                window,
            )
            for row, window in enumerate(batch.windows)
        ]

    windows: dict[int, list[Extracted]] = defaultdict(list)
    details: dict[int, list[Arrays]] = defaultdict(list)

    def add(number: int, window: Extracted) -> None:
        windows[number].append(replace(window, details=[]))
        if inspector:
            details[number] += window.details
            inspector.thin_out(details[number])

    numbered = sources if isinstance(sources, Mapping) else dict(enumerate(sources))
    firsts = {}
    for number in numbered:
        for window_number, window in kept.load(number) if kept else ():
            add(number, window)
            firsts[number] = window_number + 1

    networks = [*features.values(), *(inspector.features if inspector else ())]
    samplings = {sampling for feature in features.values() for sampling in feature.samplings}
    samplings.update(inspector.samplings if inspector else ())
    cuts = inspector.cuts if inspector else lambda _: None
    for number, event in stream(numbered, networks, samplings, rows, device, firsts, cuts, shortcuts):
        if isinstance(event, tuple):
            window, read = event
            if kept and read.video_end_s > LONGEST_CLIP_S:
                kept.save(number, len(windows[number]), read.number, window)
            add(number, window)
        else:
            finished, found = windows.pop(number, []), details.pop(number, [])
            yield number, event or _joined(finished, found)
            if kept:
                kept.forget(number)


def values_of(feature: Feature, batch: Batch) -> Tensor:
    """A plugin may give an array, a number for each window, or any type. Its further dimensions become one."""
    values = feature(batch)
    if feature.plugin_key == "":
        return values
    if (values := torch.as_tensor(values, device=batch.device)).shape[:1] != (len(batch.windows),):
        raise VimemError(
            f"the feature {feature.name} gave the shape {tuple(values.shape)} for a batch of {len(batch.windows)}; "
            "it must give a row for each window"
        )
    values = values if values.dtype == torch.half else values.float()
    return values.flatten(2) if values.ndim > 2 else values.reshape(len(values), -1)


def _joined(windows: list[Extracted], details: list[Arrays]) -> Extracted | ClipError:
    values = {name: join_rows([window.values[name] for window in windows], name) for name in windows[0].values}
    arrays = [*values.items(), *((name, found[name]) for found in details for name in found.keys() & MAPS)]
    if broken := [name for name, array in arrays if array.dtype.kind == "f" and not np.isfinite(array).all()]:
        return ClipError(f"{broken[0]} came out as not a number; set VIMEM_FLOAT32=1 in case 16 bits overflowed")
    # The last note is the fullest, unless the damage lay in windows that an earlier run had finished.
    note = max((window.note for window in reversed(windows)), key=len)
    return Extracted(np.concatenate([window.spans_s for window in windows]), values, note, details)
