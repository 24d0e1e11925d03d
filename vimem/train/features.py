"""Read a data set's features, and find what would leak its labels: duplicates, and pictures that a head has seen."""

import logging
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch

from vimem.cache import Arrays, Cache
from vimem.data.arrays import ClipArrays
from vimem.data.clips import MIN_CLIPS, ClipTable
from vimem.data.matching import some
from vimem.data.official import OFFICIAL_LENGTHS, read_official
from vimem.errors import ClipError, VimemError
from vimem.extraction.cached import extract, feature_namespace
from vimem.features.finetune import Tokens
from vimem.features.frame_memorability import FrameMemorability
from vimem.leaks.duplicates import duplicate_labels, identical_labels
from vimem.leaks.fingerprint import Fingerprint
from vimem.leaks.seen_pictures import HeadPoints, seen_clips
from vimem.model.inputs import Inputs, gather
from vimem.paths import without_paths
from vimem.progress import progress
from vimem.train.frame_head import MOST_ROWS
from vimem.train.plan import Plan

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class CachedTokens:
    """Where each row's tokens lie. They are far too many to hold, and are read as they are needed."""

    cache: Cache
    namespace: str
    places: list[tuple[str, int]]  # the clip's key, and the window's number

    def __getitem__(self, rows: Iterable[int]) -> torch.Tensor:
        places = (self.places[row] for row in rows)
        return torch.from_numpy(np.stack([self.cache.get_row(self.namespace, key, "values", n) for key, n in places]))


@dataclass(frozen=True, eq=False)
class Loaded:
    """The arrays count only the clips that could be read. The rest is by a clip's name."""

    inputs: Inputs  # a row per window
    clip_of_row: np.ndarray
    tokens: CachedTokens | None  # for fine-tuning
    groups: dict[str, list[int]]  # the columns at which a feature is split
    duplicates: np.ndarray  # (clips,) equal for copies of one clip
    faults: dict[str, str]  # why a clip cannot be read
    notes: dict[str, str]  # what was done about a flaw in a clip that can
    seen_by_head: list[str]  # clips of the memorability head's training pictures
    unusable: dict[str, str]  # why a feature turned out to be of no use
    lengths_s: np.ndarray  # (rows,) of the windows
    views: dict[str, torch.Tensor]  # (rows, 2, D) by backbone, for a head to be fitted on
    changes: torch.Tensor | None  # of those, which the head is to ignore

    @cached_property
    def shares(self) -> np.ndarray:
        """(rows,) each window's share of its clip."""
        return self.lengths_s / np.bincount(self.clip_of_row, self.lengths_s)[self.clip_of_row]


def load_features(table: ClipTable, plan: Plan, device: torch.device, cache: Cache) -> Loaded:
    files = list(table.rows["file"])
    clips: dict[str, Arrays] = {file: {} for file in files}
    faults: dict[str, str] = {}
    notes: dict[str, str] = {}
    lengths_s: dict[str, np.ndarray] = {}
    shapes = {name: _read_arrays(name, ClipArrays(path), clips) for name, path in plan.arrays.items()}
    shapes |= {name: (OFFICIAL_LENGTHS[name],) for name in plan.official}

    features, paths = plan.extracted, list(table.rows["path"])
    outcomes = extract(paths, features, device, cache, left_in_cache=[Tokens.name], shortcuts=plan.shortcuts)
    for position, outcome in outcomes if features else ():
        if plan.tokens and cache.write_error:
            raise VimemError(f"fine-tuning reads from the cache, which cannot be written: {cache.write_error}")
        if not isinstance(outcome, ClipError):
            clips[files[position]] |= outcome.values
            lengths_s[files[position]] = np.diff(outcome.spans_s)[:, 0]
            notes[files[position]] = outcome.note
        elif plan.reads_video:  # a model that reads no video can do without it
            faults[files[position]] = str(outcome)
    seen, unusable = _unusable(plan, {file: clips[file] for file in files if file not in faults})
    plan = plan.without(unusable)

    for name in plan.official:
        for file, split in progress(table.rows[["file", "split"]].to_numpy(), f"Official {name}"):
            try:
                folder = table.held_out_official.get(split, table.official).get(name)
                if folder and (values := read_official(name, folder, file)) is not None:
                    clips[file][name] = values
            except ClipError as error:
                faults[file] = str(error)
    for name in shapes.keys() - set(plan.optional_names):
        lack = (
            f"it has no official {name} file" if name in plan.official else f"{plan.arrays[name]} has no array for it"
        )
        faults = {file: lack for file in files if name not in clips[file]} | faults
    if not (plan.reads_video or shapes):
        faults = dict.fromkeys(table.rows["file"][~table.rows["captions"].astype(bool)], "it has no caption") | faults

    faults = {file: faults[file] for file in files if file in faults}
    rows = table.rows[~table.rows["file"].isin(list(faults))]
    if len(rows) < MIN_CLIPS or rows["score"].nunique() < 2:
        raise VimemError(
            f"{table.source}: too few clips are left, as {len(faults)} cannot be read: {explained(faults)}"
        )
    usable = [clips[file] for file in rows["file"]]
    computed = [*plan.computed, *[Tokens.name] * bool(plan.tokens), *plan.head_inputs]
    inputs, clip_of_row = gather(usable, computed, shapes, plan.optional_names)
    inputs.values.pop(Tokens.name, None)
    views = dict(zip(plan.head_backbones, map(inputs.values.pop, plan.head_inputs), strict=True))
    if views and len(clip_of_row) > MOST_ROWS:
        raise VimemError(f"{table.source}: a model of frames takes {MOST_ROWS:,} windows, not {len(clip_of_row):,}")
    groups = {name: list(feature.groups) for name, feature in plan.computed.items() if feature.groups}
    if plan.text:
        embeddings, edges = plan.text(list(rows["captions"]), device)
        inputs, groups["text"] = inputs.with_optional("text", embeddings[clip_of_row]), list(edges)
    tokens = None
    if plan.tokens:
        keys = map(cache.clip_key, rows["path"])
        places = [(key, n) for key, clip in zip(keys, usable, strict=True) for n in range(len(clip[Tokens.name]))]
        tokens = CachedTokens(cache, feature_namespace(plan.tokens, device, plan.shortcuts), places)
    notes = {file: notes[file] for file in rows["file"] if notes.get(file)}
    duplicates = _duplicates(usable, plan.official, cache)
    lengths = np.concatenate([lengths_s[file] for file in rows["file"]]) if plan.reads_video else np.ones(len(rows))
    changes = None
    if plan.unlabelled:
        from vimem.train.video_changes import video_changes  # which loads FFmpeg

        changes = video_changes(plan.unlabelled, plan.head_backbones)
    return Loaded(
        inputs, clip_of_row, tokens, groups, duplicates, faults, notes, seen, unusable, lengths, views, changes
    )


def explained(reasons: dict[str, str]) -> str:
    return some([f"{file} ({reason})" for file, reason in reasons.items()])


def _read_arrays(name: str, arrays: ClipArrays, clips: dict[str, Arrays]) -> tuple[int, ...]:
    """Give the clips their arrays, and return the shape of those."""
    keys = arrays.keys_of(list(clips))
    if lacking := [file for file in clips if file not in keys]:
        log.warning("Clips that have no array in %s (%d): %s", arrays.path, len(lacking), some(lacking))
    found = {file: arrays.read(key) for file, key in progress(keys.items(), name)}
    if len(widths := {array.shape[-1]: keys[file] for file, array in found.items()}) > 1:
        (width, key), (other_width, other) = widths.popitem(), widths.popitem()
        raise VimemError(
            f"{arrays.path}: {key} has {width} numbers and {other} has {other_width}. Each array must have the shape "
            "(D,), or (frames, D), with one D for all."
        )
    shape = max((array.shape for array in found.values()), key=len)
    for file, array in found.items():
        clips[file][name] = np.broadcast_to(array, shape)
    return shape


def _unusable(plan: Plan, clips: dict[str, Arrays]) -> tuple[list[str], dict[str, str]]:
    """The clips that the memorability head has seen, and why each feature that must be left out must be."""
    seen, reasons = [], {}
    if clips and isinstance(matcher := plan.extracted.get(HeadPoints.name), HeadPoints):
        files = list(clips)
        seen = [files[n] for n in seen_clips(matcher.head, [clip[HeadPoints.name] for clip in clips.values()])]
    if seen:
        reasons[FrameMemorability.name] = (
            f"its head was fitted on the pictures of {len(seen)} of these clips ({some(without_paths(seen))}), "
            "so it already knows their scores"
        )
    for name in (name for name, feature in plan.computed.items() if feature.needs_sound and clips):
        if (count := sum(bool(clip[name].any()) for clip in clips.values())) < MIN_CLIPS:
            reasons[name] = f"only {count} of the clips have sound" if count else "the clips have no sound"
    return seen, reasons


def _duplicates(clips: list[Arrays], official: Iterable[str], cache: Cache) -> np.ndarray:
    """By their pictures, or without videos by their official files."""
    if any(Fingerprint.name in clip for clip in clips):
        return duplicate_labels([clip.get(Fingerprint.name) for clip in clips], cache)
    return identical_labels([np.concatenate([[], *(clip[name] for name in official)]) for clip in clips])
