"""A labelled data set as plain data: its table, a row of features per window, and its splits."""

import logging
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import torch
from omegaconf import DictConfig

from vimem.backbones.word_vectors import WordVectors, load_word_vectors
from vimem.cache import Cache, key_of
from vimem.data.clips import MIN_CLIPS, ClipTable
from vimem.data.matching import some
from vimem.data.splits import Split, group_labels, hold_out, split_clips
from vimem.device import choose_device
from vimem.errors import VimemError
from vimem.train.features import Loaded, explained, load_features
from vimem.train.plan import Plan
from vimem.train.settings import check_devices
from vimem.train.sources import check_overrides_used, open_data_set

log = logging.getLogger(__name__)


@dataclass(frozen=True, eq=False)
class Labelled:
    """What is known before any clip is decoded."""

    config: DictConfig
    device: torch.device
    table: ClipTable
    plan: Plan
    word_vectors: WordVectors | None


@dataclass(frozen=True, eq=False)
class Dataset(Labelled):
    """The clips that could be read. Each is known by its position in the table."""

    loaded: Loaded
    groups: np.ndarray  # (clips,) equal for the clips that stay on one side of a split
    splits: list[Split]
    test: np.ndarray  # the clips that no model is trained on

    @property
    def all_but_test(self) -> np.ndarray:
        return np.unique(np.concatenate(self.splits[0]))

    def rows_of(self, clips: np.ndarray) -> np.ndarray:
        return np.flatnonzero(np.isin(self.loaded.clip_of_row, clips))

    def inner_split(self, clips: np.ndarray) -> Split:
        return _inner_split(self.config, self.groups, clips)

    def duplicate_sets(self) -> list[list[str]]:
        """The names of each set of clips that are copies of each other."""
        sets = self.table.rows["file"].groupby(self.loaded.duplicates, sort=False).agg(list)
        return [files for files in sets if len(files) > 1]


def open_data(config: DictConfig, overrides: list[str]) -> Labelled:
    """Make every check of the data that needs no clip to be decoded."""
    device, cache = choose_device(config.trainer.accelerator), Cache()
    check_devices(config, device)
    table, plan = open_data_set(config, cache)
    check_overrides_used(table, plan, overrides)
    _split(config, table.rows["split"].to_numpy(), group_labels(table.rows, config.data.grouped))
    vectors = load_word_vectors(plan.vectors, list(table.rows["captions"]), cache) if plan.vectors else None
    return Labelled(config, device, table, plan, vectors)


def load_data(labelled: Labelled, kept: dict[str, Loaded] | None = None) -> Dataset:
    """Read the features, leave out the clips that cannot be read, and split the rest.

    `kept` carries the features from one trial of a sweep to the next.
    """
    config, table, kept = labelled.config, labelled.table, {} if kept is None else kept
    clips = table.rows[["file", "path", "captions"]].to_numpy().tolist()
    if (key := key_of(clips, labelled.plan.key, table.official, table.held_out_official)) not in kept:
        kept.clear()
        kept[key] = load_features(table, labelled.plan, labelled.device, Cache())
    loaded = kept[key]
    rows = table.rows[~table.rows["file"].isin(list(loaded.faults))].reset_index(drop=True)
    if lost := sorted(set(table.rows["split"]) - set(rows["split"])):
        raise VimemError(f"{table.source}: none of the {lost[0]} clips can be read: {explained(loaded.faults)}")

    fixed, copies = _without_copies_of_held_out(config, rows, loaded.duplicates)
    if np.sum(fixed == "train") < MIN_CLIPS:
        raise VimemError(f"{table.source}: too few clips are left to train on: {explained(loaded.faults | copies)}")
    table = replace(table, rows=rows, left_out=table.left_out | loaded.faults | copies)
    groups, used = group_labels(rows, config.data.grouped, loaded.duplicates), np.flatnonzero(fixed != "")
    splits = [(used[training], used[held]) for training, held in _split(config, fixed[used], groups[used])]
    plan, test = labelled.plan.without(loaded.unusable), np.flatnonzero(fixed == "test")
    dataset = Dataset(config, labelled.device, table, plan, labelled.word_vectors, loaded, groups, splits, test)
    _log_findings(dataset, fixed, copies)
    return dataset


def _split(config: DictConfig, fixed: np.ndarray, groups: np.ndarray) -> list[Split]:
    splits = split_clips(fixed, groups, config.data.folds, config.data.val_fraction, config.seed)
    for training, _ in splits:  # so that a data set which has no inner split is refused before any fit
        _inner_split(config, groups, training)
    return splits


def _inner_split(config: DictConfig, groups: np.ndarray, clips: np.ndarray) -> Split:
    """The training `clips` that the network learns from, and those that are kept back from it."""
    learnt, inner = hold_out(groups[clips], config.data.inner_fraction, config.seed, strict=False)
    return clips[learnt], clips[inner]


def _without_copies_of_held_out(
    config: DictConfig, rows: pd.DataFrame, duplicates: np.ndarray
) -> tuple[np.ndarray, dict[str, str]]:
    """Each clip's fixed split, or "" if training on it would leak a held-out clip; and that reason, by name.

    The clips that are measured stay as they were given, so that the figures compare with other people's.
    """
    fixed, reasons = rows["split"].to_numpy(object, copy=True), {}
    folds = (config.data.folds or 1) > 1
    learnt = {"test": ["train", *["val"] * (config.refit or folds)], "val": ["train"] * (not folds)}
    for split, sources in learnt.items():
        originals = dict(zip(duplicates[fixed == split], rows["file"][fixed == split], strict=True))
        for clip in np.flatnonzero(np.isin(fixed, sources) & np.isin(duplicates, list(originals))):
            fixed[clip], reasons[rows["file"][clip]] = "", f"a copy of the {split} clip {originals[duplicates[clip]]}"
    return fixed, reasons


def _log_findings(dataset: Dataset, fixed: np.ndarray, copies: dict[str, str]) -> None:
    loaded = dataset.loaded
    if loaded.faults:
        log.warning("Clips that cannot be read (%d), left out: %s", len(loaded.faults), explained(loaded.faults))
    for file, note in loaded.notes.items():
        log.info("%s: %s", file, note)
    for name, reason in loaded.unusable.items():
        log.log(logging.INFO if name == "audio" else logging.WARNING, "%s is left out: %s", name, reason)
    if sets := dataset.duplicate_sets():
        log.info(
            "Near-duplicates: %d clips in %d sets, each of which stays on one side of every split: %s",
            sum(map(len, sets)),
            len(sets),
            some([f"({some(files)})" for files in sets]),
        )
    if copies:
        log.warning("Clips that are not trained on (%d): %s", len(copies), explained(copies))
    shared = np.isin(fixed, ["val", "test"]) & np.isin(dataset.groups, dataset.groups[fixed == "train"])
    if shared.any():
        log.warning(
            "The given splits are kept, though %d held-out clips share a caption or a group with training clips: %s",
            shared.sum(),
            some(dataset.table.rows["file"][shared]),
        )
