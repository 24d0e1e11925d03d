"""The DataModule: a labelled data set on disk, as splits of tensors."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import torch
from lightning import LightningDataModule
from omegaconf import DictConfig
from torch import Tensor

from vimem.cache import Cache, key_of
from vimem.data.matching import some
from vimem.data.splits import choose_splits, group_labels, hold_out
from vimem.features.word_vectors import load_word_vectors
from vimem.model.lightning import Examples
from vimem.train.loading import Loaded, explained, load_clips
from vimem.train.sources import open_data_set

log = logging.getLogger(__name__)


class ClipDataModule(LightningDataModule):
    """Reads and checks the labels at once, and the features in `load`. `feed` sets what the next fit is served."""

    def __init__(self, config: DictConfig, device: torch.device) -> None:
        super().__init__()
        self.config, self.device, self.cache = config, device, Cache()
        self.table, self.plan = open_data_set(config, self.cache)
        self._split()  # a data set that cannot be split is refused before any clip is decoded
        captions = list(self.table.rows["captions"])
        self.word_vectors = load_word_vectors(self.plan.vectors, captions, self.cache) if self.plan.vectors else None

    def load(self, kept: dict[str, Loaded] | None = None) -> None:
        """Fill `inputs` with a row per window, leave out the clips that cannot be read, and split the rest.

        `kept` carries the arrays from one trial of a sweep to the next.
        """
        kept = {} if kept is None else kept
        definitions = [feature.cache_key for feature in self.plan.extracted.values()]
        clips = self.table.rows[["file", "path"]].to_numpy().tolist()
        if (key := key_of(clips, definitions, self.plan.official, self.table.official)) not in kept:
            kept.clear()
            kept[key] = load_clips(self.table, self.plan, self.device, self.cache)
        self.loaded = loaded = kept[key]
        self.inputs, self.clip_of_row = loaded.inputs, loaded.clip_of_row
        self.plan = self.plan.without_head_that_saw(loaded.seen_by_head)
        rows = self.table.rows[~self.table.rows["file"].isin(list(loaded.faults))].reset_index(drop=True)
        self.table = replace(self.table, rows=rows, left_out=self.table.left_out | loaded.faults)
        self._log_findings()
        self._split(loaded.duplicates)

    def duplicate_sets(self) -> list[list[str]]:
        """The names of each set of clips that are copies of each other."""
        sets = self.table.rows["file"].groupby(self.loaded.duplicates, sort=False).agg(list)
        return [files for files in sets if len(files) > 1]

    def inner_split(self, clips: np.ndarray) -> np.ndarray:
        """Those of the training `clips` that are kept back from the forked network."""
        return clips[hold_out(self.groups[clips], self.config.data.inner_fraction, self.config.seed, strict=False)[1]]

    def feed(self, examples: Examples, is_inner: Tensor) -> None:
        self.examples, self.is_inner = examples, is_inner

    def train_dataloader(self) -> "Batches":
        return Batches(self.examples, (~self.is_inner).nonzero()[:, 0], self.config.model.batch_size)

    def val_dataloader(self) -> "Batches":
        return Batches(self.examples, self.is_inner.nonzero()[:, 0], len(self.examples))

    def _split(self, duplicates: np.ndarray | None = None) -> None:
        data, seed = self.config.data, self.config.seed
        self.groups = group_labels(self.table.rows, data.grouped, duplicates)
        self.splits = choose_splits(self.groups, data.folds, data.val_fraction, seed)
        for training, _ in self.splits:
            self.inner_split(training)

    def _log_findings(self) -> None:
        if faults := self.loaded.faults:
            log.warning("Clips that cannot be read (%d), left out: %s", len(faults), explained(faults))
        for file, note in self.loaded.notes.items():
            log.info("%s: %s", file, note)
        if self.loaded.seen_by_head:
            log.warning("frame_memorability is left out: %s", self.plan.left_out["frame_memorability"])
        if sets := self.duplicate_sets():
            log.info(
                "Near-duplicates: %d clips in %d sets, each of which stays on one side of every split: %s",
                sum(map(len, sets)),
                len(sets),
                some([f"({some(files)})" for files in sets]),
            )


class Batches:
    """Slices of tensors that are already on the device, which a DataLoader would gather row by row."""

    def __init__(self, examples: Examples, rows: Tensor, size: int) -> None:
        self.examples, self.rows, self.count = examples, rows, math.ceil(len(rows) / size)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Examples]:
        shuffled = self.rows[torch.randperm(len(self.rows))] if self.count > 1 else self.rows
        return (self.examples[rows] for rows in shuffled.tensor_split(self.count))
