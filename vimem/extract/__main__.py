"""The extraction command. It takes the training command's settings, and `shards` and `shard`."""

import logging
from pathlib import Path

from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig

from vimem.errors import ClipError, VimemError
from vimem.plugins import import_plugins
from vimem.train.command import Command, run_command
from vimem.train.config import Trial
from vimem.train.schema import Extraction

log = logging.getLogger("vimem.extract")


def _run(config: DictConfig) -> float:
    from vimem.cache import Cache
    from vimem.device import choose_device
    from vimem.extraction.cached import extract
    from vimem.train.sources import check_overrides_used, open_data_set

    import_plugins(config.get("plugins", []))  # a sweep's launcher may have started this process afresh
    cache, device = Cache(), choose_device(config.trainer.accelerator)
    table, plan = open_data_set(config, cache)
    check_overrides_used(table, plan, list(HydraConfig.get().overrides.task))
    if not plan.reads_video:
        raise VimemError(f"{table.source}: none of these features is computed from video, so there is nothing to do")
    rows = table.rows.iloc[config.shard :: config.shards]
    failures = 0
    for position, outcome in extract(list(rows["path"]), plan.extracted, device, cache, shortcuts=plan.shortcuts):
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
    from vimem.device import choose_device
    from vimem.train.sources import check_overrides_used, open_data_set

    for config, overrides in trials:
        choose_device(config.trainer.accelerator)
        check_overrides_used(*open_data_set(config, Cache()), overrides)


def main() -> None:
    run_command(Command("extract", Extraction, _run, _prepare_sweep))


if __name__ == "__main__":
    main()
