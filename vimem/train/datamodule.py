"""The DataModule: a labelled data set on disk, as splits of tensors."""

import logging
import math
from collections.abc import Iterator
from dataclasses import replace

import torch
from lightning import LightningDataModule
from omegaconf import DictConfig

from vimem.data.clips import MIN_CLIPS
from vimem.data.matching import some
from vimem.data.official import OFFICIAL_LENGTHS, read_official
from vimem.data.splits import Split, folds, group_labels, hold_out
from vimem.errors import ClipError, VimemError
from vimem.features.cache import Arrays, Cache
from vimem.features.captions import load_word_vectors
from vimem.features.extraction import extract
from vimem.model.inputs import gather
from vimem.model.lightning import Examples
from vimem.progress import progress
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

    def load(self) -> None:
        """Fill `inputs` with a row per window, and leave out the clips that cannot be read."""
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
        if faults:
            self._leave_out(faults)
        usable = [clip for position, clip in enumerate(clips) if position not in faults]
        official = {name: OFFICIAL_LENGTHS[name] for name in self.plan.official}
        self.inputs, self.clip_of_row = gather(usable, list(self.plan.computed), official, self.plan.optional)

    def feed(self, training: Examples, inner: Examples) -> None:
        self.training, self.inner = training, inner

    def train_dataloader(self) -> "Batches":
        return Batches(self.training, self.config.model.batch_size)

    def val_dataloader(self) -> "Batches":
        return Batches(self.inner, len(self.inner), shuffle=False)

    def _split(self) -> None:
        data, seed = self.config.data, self.config.seed
        self.groups = group_labels(self.table.rows, data.grouped)
        self.splits: list[Split] = (
            folds(self.groups, data.folds, seed) if data.folds > 1 else [hold_out(self.groups, data.val_fraction, seed)]
        )
        for training, _ in self.splits:
            hold_out(self.groups[training], data.inner_fraction, seed)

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

    def __init__(self, examples: Examples, size: int, shuffle: bool = True) -> None:
        self.examples, self.count, self.shuffle = examples, math.ceil(len(examples) / size), shuffle

    def __len__(self) -> int:
        return self.count

    def __iter__(self) -> Iterator[Examples]:
        order = (torch.randperm if self.shuffle else torch.arange)(
            len(self.examples), device=self.examples.targets.device
        )
        for rows in order.tensor_split(self.count):
            yield self.examples[rows]
