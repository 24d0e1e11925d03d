"""The extraction command. It takes the training command's settings, and `shards` and `shard`."""

import logging

from omegaconf import DictConfig

from vimem.errors import ClipError, VimemError
from vimem.train.command import run_command

log = logging.getLogger("vimem.extract")


def _run(config: DictConfig) -> float:
    from vimem.features.cache import Cache
    from vimem.features.device import choose_device
    from vimem.features.extraction import extract
    from vimem.train.sources import open_data_set

    if not (isinstance(config.shards, int) and config.shard in range(config.shards)):
        raise VimemError(f"shard={config.shard}: with shards={config.shards}, it must be from 0 to one less than that")
    cache, device = Cache(), choose_device(config.trainer.accelerator)
    table, plan = open_data_set(config, cache)
    if not plan.computed:
        raise VimemError(f"{table.source}: none of these features is computed from video, so there is nothing to do")
    rows = table.rows.iloc[config.shard :: config.shards]
    failures = 0
    for position, outcome in extract(list(rows["path"]), plan.computed, device, cache):
        if cache.write_error:
            raise VimemError(f"extraction is for nothing while the cache cannot be written: {cache.write_error}")
        if isinstance(outcome, ClipError):
            failures += 1
            log.warning("%s: %s", rows["file"].iloc[position], outcome)
    log.info("The features of %d of %d clips are in %s", len(rows) - failures, len(rows), cache.root)
    return failures


def main() -> None:
    run_command(_run, "extract")


if __name__ == "__main__":
    main()
