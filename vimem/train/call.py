"""A training run as a Python call."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch

from vimem.data.header import find_header
from vimem.data.tables import FILE, Column, read_table
from vimem.device import plain_autograd
from vimem.errors import log_shown
from vimem.predict.model import Model
from vimem.report.verdict import with_interval
from vimem.train.command import output_folder
from vimem.train.config import Overrides, composed
from vimem.train.run import train


@dataclass(frozen=True, eq=False, repr=False)
class Run:
    """It holds all this itself, so a later run in the same folder does not change it."""

    folder: Path
    metrics: dict[str, Any]  # as in metrics.json
    predictions: pd.DataFrame  # of the held-out clips
    test_predictions: pd.DataFrame | None
    model: Model

    def __repr__(self) -> str:
        return f"<Run {str(self.folder)!r}: Spearman {with_interval(self.metrics, 'val_spearman')} on held-out clips>"


def call(*overrides: Overrides) -> Run:
    with (
        torch.random.fork_rng(devices=[]),
        plain_autograd(),
        torch.enable_grad(),
        log_shown(),
        composed(*overrides) as (whole, (config, lines)),
    ):
        folder = output_folder(whole, "run", list(whole.hydra.overrides.hydra))
        metrics = train(config, folder, lines)
    tests = _read(folder / "test_predictions.csv") if "test_clips" in metrics else None
    return Run(folder.absolute(), metrics, _read(folder / "predictions.csv"), tests, Model(folder, None))


def _read(path: Path) -> pd.DataFrame:
    numbers = [Column(name, "number") for name in find_header(path, [Column("label")]).header if name != FILE.name]
    table = read_table(path, [FILE, *numbers]).reset_index(drop=True)
    return table.astype(dict.fromkeys(table.columns.intersection(["fold", "group"]), int))
