"""The extraction command. It takes the training command's settings, and `shards` and `shard`."""

import logging
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from vimem.errors import ClipError, VimemError
from vimem.train.command import Command, Trial, run_command
from vimem.train.schema import Extraction

log = logging.getLogger("vimem.extract")


def _run(config: DictConfig) -> float:
    from vimem.cache import Cache
    from vimem.features.device import choose_device
    from vimem.features.extraction import extract
    from vimem.train.sources import check_features_used, open_data_set

    cache, device = Cache(), choose_device(config.trainer.accelerator)
    table, plan = open_data_set(config, cache)
    check_features_used(plan, list(HydraConfig.get().overrides.task))
    if not plan.computed:
        raise VimemError(f"{table.source}: none of these features is computed from video, so there is nothing to do")
    rows = table.rows.iloc[config.shard :: config.shards]
    failures = 0
    for position, outcome in extract(list(rows["path"]), plan.extracted, device, cache):
        if cache.write_error:
            raise VimemError(f"extraction is for nothing while the cache cannot be written: {cache.write_error}")
        if isinstance(outcome, ClipError):
            failures += 1
            log.warning("%s: %s", rows["file"].iloc[position], outcome)
        elif outcome.note:
            log.info("%s: %s", rows["file"].iloc[position], outcome.note)
    log.info("The features of %d of %d clips are in %s", len(rows) - failures, len(rows), cache.root)
    return failures


def _prepare_sweep(folder: Path, trials: list[Trial], resume: bool) -> None:
    from vimem.cache import Cache
    from vimem.features.device import choose_device
    from vimem.train.sources import check_features_used, open_data_set

    for config, overrides in trials:
        choose_device(config.trainer.accelerator)
        check_features_used(open_data_set(config, Cache())[1], overrides)


def main() -> None:
    run_command(Command("extract", Extraction, _run, _prepare_sweep))


if __name__ == "__main__":
    main()
