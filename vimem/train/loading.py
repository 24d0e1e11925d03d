"""Read a data set's features, and find what would leak its labels: duplicates, and pictures that a head has seen."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import torch

from vimem.cache import Arrays, Cache
from vimem.data.clips import MIN_CLIPS, ClipTable
from vimem.data.matching import some
from vimem.data.official import OFFICIAL_LENGTHS, read_official
from vimem.errors import ClipError, VimemError
from vimem.features.duplicates import duplicate_labels, identical_labels
from vimem.features.extraction import extract
from vimem.features.fingerprint import Fingerprint
from vimem.features.seen_pictures import HeadPoints, seen_clips
from vimem.model.inputs import Inputs, gather
from vimem.progress import progress
from vimem.train.plan import Plan


@dataclass(frozen=True, eq=False)
class Loaded:
    """The arrays count only the clips that could be read. The rest is by a clip's name."""

    inputs: Inputs  # a row per window
    clip_of_row: np.ndarray
    duplicates: np.ndarray  # (clips,) equal for copies of one clip
    faults: dict[str, str]  # why a clip cannot be read
    notes: dict[str, str]  # what was done about a flaw in a clip that can
    seen_by_head: list[str]  # clips of the memorability head's training pictures


def load_clips(table: ClipTable, plan: Plan, device: torch.device, cache: Cache) -> Loaded:
    files = list(table.rows["file"])
    clips: dict[str, Arrays] = {file: {} for file in files}
    faults: dict[str, str] = {}
    notes: dict[str, str] = {}
    features = plan.extracted
    for position, outcome in extract(list(table.rows["path"]), features, device, cache) if features else ():
        if not isinstance(outcome, ClipError):
            clips[files[position]], notes[files[position]] = dict(outcome.values), outcome.note
        elif plan.computed:  # a model that reads no video can do without it
            faults[files[position]] = str(outcome)

    seen = []
    readable = [file for file in files if file not in faults]
    if readable and isinstance(matcher := features.get(HeadPoints.name), HeadPoints):
        seen = [readable[n] for n in seen_clips(matcher.head, [clips[file][HeadPoints.name] for file in readable])]
        plan = plan.without_head_that_saw(seen)

    for name in plan.official:
        for file in progress(files, f"Official {name}"):
            try:
                if (values := read_official(name, table.official[name], file)) is not None:
                    clips[file][name] = values
                elif name not in plan.optional:
                    faults[file] = f"it has no official {name} file"
            except ClipError as error:
                faults[file] = str(error)

    faults = {file: faults[file] for file in files if file in faults}
    scores = table.rows["score"][~table.rows["file"].isin(list(faults))]
    if len(scores) < MIN_CLIPS or scores.nunique() < 2:
        raise VimemError(
            f"{table.source}: too few clips are left, as {len(faults)} cannot be read: {explained(faults)}"
        )
    usable = [clips[file] for file in files if file not in faults]
    official = {name: OFFICIAL_LENGTHS[name] for name in plan.official}
    inputs, clip_of_row = gather(usable, list(plan.computed), official, plan.optional)
    notes = {file: notes[file] for file in files if notes.get(file) and file not in faults}
    return Loaded(inputs, clip_of_row, _duplicates(usable, official, cache), faults, notes, seen)


def explained(reasons: dict[str, str]) -> str:
    return some([f"{file} ({reason})" for file, reason in reasons.items()])


def _duplicates(clips: list[Arrays], official: Iterable[str], cache: Cache) -> np.ndarray:
    """By their pictures, or without videos by their official files."""
    if any(Fingerprint.name in clip for clip in clips):
        return duplicate_labels([clip.get(Fingerprint.name) for clip in clips], cache)
    return identical_labels([np.concatenate([[], *(clip[name] for name in official)]) for clip in clips])
