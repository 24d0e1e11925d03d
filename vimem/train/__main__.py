"""The training command. Hydra composes each run's config from conf/."""

import json
import logging
import shutil
from pathlib import Path
from typing import Any

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError
from vimem.output import whole_file
from vimem.train import UNFINISHED
from vimem.train.command import run_command

log = logging.getLogger("vimem.train")

_kept: dict[str, Any] = {}  # the features, between the trials that one process runs


def _run(config: DictConfig) -> float:
    """Returns Spearman on the inner split, which is what a search maximises."""
    job = HydraConfig.get()
    folder, overrides = Path(job.runtime.output_dir), list(job.overrides.task)
    record = folder / "run.yaml"
    if config.resume and record.exists():
        saved = OmegaConf.load(record)
        if changed := [item for item in overrides if item not in saved.overrides and not item.startswith("resume=")]:
            raise VimemError(f"{folder} was started without {' '.join(changed)}; a resumed run keeps its settings")
        config, overrides = saved.config, list(saved.overrides)
        if (folder / "metrics.json").exists() and not (folder / UNFINISHED).exists():
            log.info("%s has already finished", folder)
            return json.loads((folder / "metrics.json").read_text(encoding="utf-8"))["inner_spearman"]
    elif isinstance(config.resume, str):
        raise VimemError(f"{folder} holds no run to resume")
    else:
        overrides = [item for item in overrides if not item.startswith("resume=")]
        shutil.rmtree(folder / UNFINISHED, ignore_errors=True)
        (folder / UNFINISHED).mkdir()
        with whole_file(record) as draft:
            OmegaConf.save({"config": config, "overrides": overrides}, draft)

    from vimem.train.run import train

    return train(config, folder, overrides, _kept)["inner_spearman"]


def main() -> None:
    run_command(_run, "train")


if __name__ == "__main__":
    main()
