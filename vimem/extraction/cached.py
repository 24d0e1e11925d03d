"""Features for many clips: from the cache where they are there, and into it where they were not."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from vimem.cache import Arrays, Cache, key_of
from vimem.device import precision
from vimem.errors import ClipError
from vimem.extraction.compute import Extracted, FinishedWindows, Inspector, compute
from vimem.features.base import Feature
from vimem.progress import progress
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.frames import Source

Outcomes = Iterator[tuple[int, Extracted | ClipError]]


def extract(
    sources: Sequence[Source],
    features: Mapping[str, Feature],
    device: torch.device,
    cache: Cache,
    inspector: Inspector | None = None,
    left_in_cache: Collection[str] = (),
    shortcuts: Shortcuts = EXACT,
) -> Outcomes:
    """Yield (position in `sources`, its features or its fault) once for each source, as they become ready.

    Files of equal content are read once. Frames in memory are not cached, and with an `inspector` every file is read.
    The features in `left_in_cache` are too large to hold, and come without their columns.
    """
    namespaces = {
        name: feature_namespace(feature, device, shortcuts) for name, feature in features.items() if feature.cache_key
    }
    in_memory = {position: source for position, source in enumerate(sources) if not isinstance(source, Path)}
    paths = {position: source for position, source in enumerate(sources) if isinstance(source, Path)}
    yield from compute(in_memory, features, device, inspector, None, shortcuts) if in_memory else ()

    def held(values: Arrays) -> Arrays:
        return values | {name: np.empty((len(values[name]), 0)) for name in values.keys() & set(left_in_cache)}

    keys: dict[int, str] = {}
    copies: dict[tuple[str, str], list[int]] = defaultdict(list)
    for position in progress(paths, "Checking"):
        try:
            keys[position] = cache.clip_key(paths[position])
            copies[keys[position], inspector.key(position) if inspector else ""].append(position)
        except ClipError as error:
            yield position, error

    known: dict[int, Arrays] = {}  # by each content's first position, as below
    lacking: dict[tuple[str, ...], dict[int, list[int]]] = defaultdict(dict)
    for first, *others in progress(copies.values(), "Loading"):
        entries = {} if inspector else {name: cache.get(namespaces[name], keys[first]) for name in namespaces}
        values = held({name: entry["values"] for name, entry in entries.items() if entry})
        if missing := tuple(name for name in features if name not in values):
            known[first], lacking[missing][first] = values, others
        else:
            notes = (entry["note"] for entry in entries.values() if entry)
            spans_s = next(filter(None, entries.values()))["spans_s"]
            clip = Extracted(spans_s, values, max(notes, key=len))  # a feature may have missed damage that another met
            yield from ((position, clip) for position in (first, *others))

    if lacking:
        cache.prune()
    for missing, waiting in lacking.items():
        while waiting:
            files = {position: (paths[position], keys[position]) for position in waiting}
            stored = [namespaces[name] for name in missing if name in namespaces]
            kept = FinishedWindows(cache, files, stored, inspector) if len(stored) == len(missing) else None
            chosen, needed = {position: paths[position] for position in waiting}, {n: features[n] for n in missing}
            for position, outcome in compute(chosen, needed, device, inspector, kept, shortcuts):
                others, values = waiting.pop(position), known.pop(position)
                if not cache.still_holds(*files[position]):
                    if others:  # the next copy is read in its place
                        waiting[others[0]], known[others[0]] = others[1:], values
                    yield position, ClipError("the file changed or went missing while it was being read")
                    continue
                if isinstance(outcome, Extracted):
                    shared = {"spans_s": outcome.spans_s[outcome.regular], "note": outcome.note}
                    for name in namespaces.keys() & missing:
                        entry = shared | {"values": outcome.values[name][outcome.regular]}
                        cache.put(namespaces[name], keys[position], entry)
                    outcome = replace(outcome, values=values | held(outcome.values))
                yield from ((copy, outcome) for copy in (position, *others))


def feature_namespace(feature: Feature, device: torch.device, shortcuts: Shortcuts = EXACT) -> str:
    """Results differ a little with the precision and the shortcuts, and a model could learn which clips got which."""
    return f"{feature.cache_key}-{precision(device, shortcuts.int8)}-{key_of(shortcuts)}"
