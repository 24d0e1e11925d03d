"""Open the data set that a config names, and plan its features."""

import logging
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from vimem.data.clips import ClipTable, read_csv, read_mediaeval
from vimem.errors import VimemError
from vimem.features.cache import Cache
from vimem.train.plan import DEFAULT_VECTORS, Plan, plan_features

log = logging.getLogger(__name__)

GENERATED = "These clips and their scores are GENERATED. Figures from them say nothing about people."


def open_data_set(config: DictConfig, cache: Cache) -> tuple[ClipTable, Plan]:
    data, task = config.data, config.task.name
    features: Any = OmegaConf.to_container(config.features, resolve=True)
    if data.root is None:
        if data.name == "csv" or data.labels or data.captions:
            raise VimemError("name the folder that holds your clips and labels, with data.root=DIR")
        from vimem.data.demo import write_demo

        log.info("There is no data.root, so this is the demo.")
        root = write_demo(cache.entries / "demo")
        if features.get("captions") == {"vectors": DEFAULT_VECTORS}:
            features["captions"] = {"vectors": str(root / "vectors.txt")}
    elif not str(data.root):  # as an unset shell variable leaves it
        raise VimemError("data.root is empty")
    else:
        root = _path(data.root)

    if data.name == "csv":
        table = read_csv(root, task)
    else:
        table = read_mediaeval(root, task, *(named and _path(named) for named in (data.labels, data.captions)))
    if table.generated:
        log.warning(GENERATED)
    plan = plan_features(features, table)
    log.info("%d clips from %s", len(table.rows), table.source)
    log.info("\n".join(f"  {name:<19}{source}" for name, source in plan.table().to_numpy()))
    return table, plan


def _path(value: Any) -> Path:
    return Path(str(value)).expanduser()  # Hydra reads a folder called 2018 as a number
