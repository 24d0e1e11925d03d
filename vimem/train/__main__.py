"""The training command. Hydra composes each run's config from conf/."""

from functools import partial
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from vimem.train.command import Command, run_command
from vimem.train.config import Trial
from vimem.train.schema import Training


def _run(config: DictConfig, kept: dict[str, Any]) -> float:
    """Returns Spearman on the inner split, which is what a search maximises."""
    from vimem.train.run import train

    job = HydraConfig.get()
    return train(config, Path(job.runtime.output_dir), list(job.overrides.task), kept).get("inner_spearman", 0.0)


def _prepare_sweep(folder: Path, trials: list[Trial], resume: bool) -> None:
    from vimem.train.sweep import prepare_sweep

    prepare_sweep(folder, trials, resume)


def main() -> None:
    job = partial(_run, kept={})  # the features, between the trials that one process runs
    run_command(Command("train", Training, job, _prepare_sweep))


if __name__ == "__main__":
    main()
