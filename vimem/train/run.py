"""One training run, from a config to a folder of results."""

import shutil
from pathlib import Path
from typing import Any

from omegaconf import DictConfig

from vimem.features.device import choose_device
from vimem.output import check_outputs
from vimem.train import UNFINISHED
from vimem.train.datamodule import ClipDataModule, Loaded
from vimem.train.results import RESULTS, fit_and_report
from vimem.train.settings import check_settings


def train(
    config: DictConfig, folder: Path, overrides: list[str], kept: dict[str, Loaded] | None = None
) -> dict[str, Any]:
    """Train, measure on held-out clips, and write the run's files. Returns what metrics.json holds."""
    check_settings(config)
    data = ClipDataModule(config, choose_device(config.trainer.accelerator))
    check_outputs([folder / name for name in RESULTS], [Path(data.table.source)])
    data.load(kept)
    metrics = fit_and_report(data, folder, overrides)
    shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
    return metrics
