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

from vimem.data.clips import MIN_CLIPS
from vimem.data.matching import some
from vimem.data.official import OFFICIAL_LENGTHS, read_official
from vimem.data.splits import choose_splits, group_labels, hold_out
from vimem.errors import ClipError, VimemError
from vimem.features.cache import Arrays, Cache, key_of
from vimem.features.extraction import extract
from vimem.features.word_vectors import load_word_vectors
from vimem.model.inputs import Inputs, gather
from vimem.model.lightning import Examples
from vimem.progress import progress
from vimem.train.sources import open_data_set

log = logging.getLogger(__name__)

Loaded = tuple[Inputs, np.ndarray, dict[int, str]]  # the rows, each one's clip, and why other clips cannot be read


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
        """Fill `inputs` with a row per window, and leave out the clips that cannot be read.

        `kept` carries the arrays from one trial of a sweep to the next.
        """
        kept = {} if kept is None else kept
        shelves = [feature.shelf for feature in self.plan.computed.values()]
        key = key_of(
            self.table.rows[["file", "path"]].to_numpy().tolist(), shelves, self.plan.official, self.table.official
        )
        if key not in kept:
            kept.clear()
            kept[key] = self._read()
        self.inputs, self.clip_of_row, faults = kept[key]
        if faults:
            self._leave_out(faults)

    def inner_split(self, clips: np.ndarray) -> np.ndarray:
        """Those of the training `clips` that are kept back from the forked network."""
        return clips[hold_out(self.groups[clips], self.config.data.inner_fraction, self.config.seed, strict=False)[1]]

    def feed(self, examples: Examples, is_inner: Tensor) -> None:
        self.examples, self.is_inner = examples, is_inner

    def train_dataloader(self) -> "Batches":
        return Batches(self.examples, (~self.is_inner).nonzero()[:, 0], self.config.model.batch_size)

    def val_dataloader(self) -> "Batches":
        return Batches(self.examples, self.is_inner.nonzero()[:, 0], len(self.examples))

    def _read(self) -> Loaded:
        rows = self.table.rows
        clips: list[Arrays] = [{} for _ in range(len(rows))]
        faults: dict[int, str] = {}
        if self.plan.computed:
            for position, outcome in extract(list(rows["path"]), self.plan.computed, self.device, self.cache):
                if isinstance(outcome, ClipError):
                    faults[position] = str(outcome)
                else:
                    clips[position] = dict(outcome.values)
        for name in self.plan.official:
            for position, file in enumerate(progress(rows["file"], f"Official {name}")):
                try:
                    if (values := read_official(name, self.table.official[name], file)) is not None:
                        clips[position][name] = values
                    elif name not in self.plan.optional:
                        faults[position] = f"it has no official {name} file"
                except ClipError as error:
                    faults[position] = str(error)
        if len(rows) - len(faults) < MIN_CLIPS:
            self._leave_out(faults)  # which refuses
        usable = [clip for position, clip in enumerate(clips) if position not in faults]
        official = {name: OFFICIAL_LENGTHS[name] for name in self.plan.official}
        return *gather(usable, list(self.plan.computed), official, self.plan.optional), faults

    def _split(self) -> None:
        data, seed = self.config.data, self.config.seed
        self.groups = group_labels(self.table.rows, data.grouped)
        self.splits = choose_splits(self.groups, data.folds, data.val_fraction, seed)
        for training, _ in self.splits:
            self.inner_split(training)

    def _leave_out(self, faults: dict[int, str]) -> None:
        reasons = {self.table.rows["file"][position]: faults[position] for position in sorted(faults)}
        named = some([f"{file} ({reason})" for file, reason in reasons.items()])
        rows = self.table.rows.drop(index=list(faults)).reset_index(drop=True)
        if len(rows) < MIN_CLIPS or rows["score"].nunique() < 2:
            raise VimemError(f"{self.table.source}: too few clips are left, as {len(faults)} cannot be read: {named}")
        log.warning("Clips that cannot be read (%d), left out: %s", len(faults), named)
        self.table = replace(self.table, rows=rows, left_out=self.table.left_out | reasons)
        self._split()


class Batches:
    """Slices of tensors that are already on the device, which a DataLoader would gather row by row."""

    def __init__(self, examples: Examples, rows: Tensor, size: int) -> None:
        self.examples, self.rows, self.count = examples, rows, math.ceil(len(rows) / size)

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Examples]:
        shuffled = self.rows[torch.randperm(len(self.rows))] if self.count > 1 else self.rows
        return (self.examples[rows] for rows in shuffled.tensor_split(self.count))
