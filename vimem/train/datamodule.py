"""The DataModule, for vimem's own runs and for any other Trainer."""

import math
from collections import deque
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import torch
from lightning import LightningDataModule
from torch.utils.data import DataLoader, DistributedSampler

from vimem.cache import Cache
from vimem.extraction.cached import extract
from vimem.features.finetune import Tokens
from vimem.train.config import Overrides, checked_config
from vimem.train.dataset import Dataset, load_data, open_data
from vimem.train.examples import Examples, fit_examples


@dataclass(frozen=True)
class Parts:
    """Positions in a data set's table, or rows of its features."""

    train: np.ndarray
    val: np.ndarray  # stops the training, and sets the blend
    test: np.ndarray  # touches nothing
    inner: bool  # whether `val` is a part of the training clips, which the scalers and the Gaussian process learn from

    @property
    def fitted(self) -> np.ndarray:
        return np.union1d(self.train, self.val) if self.inner else self.train


class ClipDataModule(LightningDataModule):
    """Serves the data set that the training command's settings name, such as "data=csv" and "data.root=clips".

    With given validation and test clips, those are the two loaders'. Otherwise the validation loader has the inner
    split, and the test loader has the test clips, or else those that `fold` holds out. Prediction has the same.
    """

    examples: Examples
    rows: Parts

    def __init__(self, *overrides: Overrides, fold: int = 0, **settings: Any) -> None:
        super().__init__()
        self.labelled = open_data(*checked_config(*overrides, settings))
        self.config, self.fold = self.labelled.config, fold

    @classmethod
    def of(cls, dataset: Dataset, training: np.ndarray, test: np.ndarray | None = None) -> Self:
        """Serve these clips of a data set that is loaded already, with an inner split of the `training` ones."""
        data = cls.__new__(cls)
        LightningDataModule.__init__(data)
        data.config = dataset.config
        data._serve(dataset, Parts(*dataset.inner_split(training), training[:0] if test is None else test, inner=True))
        return data

    def prepare_data(self) -> None:
        """Fill the feature cache."""
        if not hasattr(self, "examples") and (features := self.labelled.plan.extracted):
            paths = list(self.labelled.table.rows["path"])
            cached = {name: feature for name, feature in features.items() if feature.cache_key}
            device, shortcuts = self.labelled.device, self.labelled.plan.shortcuts
            deque(extract(paths, cached, device, Cache(), left_in_cache=[Tokens.name], shortcuts=shortcuts), 0)

    def setup(self, stage: str | None = None) -> None:
        """Read the features, split the clips, and fit the scalers and the vocabulary on the training ones."""
        if hasattr(self, "examples"):
            return
        dataset = load_data(self.labelled)
        training, held_out = dataset.splits[self.fold]
        if len(dataset.test):
            self._serve(dataset, Parts(training, held_out, dataset.test, inner=False))
        else:
            self._serve(dataset, Parts(*dataset.inner_split(training), held_out, inner=True))

    def train_dataloader(self) -> DataLoader:
        """One process and several get the same batches, each of which the several share out."""
        rows, processes = self.rows.train, self.trainer.world_size if self.trainer else 1
        even_size = math.ceil(len(rows) / math.ceil(len(rows) / self.config.model.batch_size))  # no tiny last batch
        if not self.trainer:
            return self._loader(rows, even_size, shuffle=True)
        sampler: Any = DistributedSampler(rows, processes, self.trainer.global_rank, seed=1000 * self.config.seed)  # type: ignore[arg-type]
        return self._loader(rows, math.ceil(even_size / processes), sampler=sampler)

    def val_dataloader(self) -> DataLoader:
        return self.loader_of(self.rows.val)

    def test_dataloader(self) -> DataLoader:
        return self.loader_of(self.rows.test)

    def predict_dataloader(self) -> DataLoader:
        return self.test_dataloader()

    def loader_of(self, rows: np.ndarray) -> DataLoader:
        return self._loader(rows, self.config.model.batch_size)

    def _loader(self, rows: np.ndarray, batch_size: int, **order: Any) -> DataLoader:
        # With a generator of its own, it draws nothing from the one that masks and dropout use.
        generator = torch.Generator().manual_seed(self.config.seed)
        return DataLoader(
            rows.tolist(), batch_size=batch_size, collate_fn=self.examples.batch, generator=generator, **order
        )

    def _serve(self, dataset: Dataset, clips: Parts) -> None:
        self.dataset, self.clips = dataset, clips
        self.examples = fit_examples(dataset, clips.fitted)
        self.rows = Parts(
            dataset.rows_of(clips.train), dataset.rows_of(clips.val), dataset.rows_of(clips.test), clips.inner
        )

    def __getstate__(self) -> dict[str, Any]:
        """A process that is spawned to train needs the examples, and not the backbones that they came from."""
        spare = ("labelled", "dataset") if hasattr(self, "examples") else ()
        return {name: value for name, value in vars(self).items() if name not in spare}
