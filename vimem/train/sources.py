"""Open the data set that a config names, and plan its features."""

import logging
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

from omegaconf import DictConfig, OmegaConf

from vimem.cache import Cache
from vimem.data.clips import ClipTable, read_csv, read_mediaeval
from vimem.errors import VimemError
from vimem.shortcuts import USUAL
from vimem.train.plan import DEFAULT_VECTORS, Plan, plan_features

log = logging.getLogger(__name__)

GENERATED = "These clips and their scores are GENERATED. Figures from them say nothing about people."


def open_data_set(config: DictConfig, cache: Cache) -> tuple[ClipTable, Plan]:
    data, task = config.data, config.task.name
    features: Any = OmegaConf.to_container(config.features, resolve=True)
    held_out = {split: Path(data[split]).expanduser() for split in ("val", "test") if data[split]}
    if data.root is None:
        if data.name == "csv" or data.labels or data.captions or held_out:
            raise VimemError("name the folder that holds your clips and labels, with data.root=DIR")
        from vimem.data.demo import write_demo

        log.info("There is no data.root, so this is the demo.")
        root = write_demo(cache.entries / "demo")
        if features.get("captions") == {"vectors": DEFAULT_VECTORS}:
            features["captions"] = {"vectors": str(root / "vectors.txt")}
    else:
        root = Path(data.root).expanduser()

    if data.name == "csv":
        table = read_csv(root, task, held_out)
    else:
        labels, captions = (named and Path(named).expanduser() for named in (data.labels, data.captions))
        table = read_mediaeval(root, task, labels, captions, held_out)
    if table.generated:
        log.warning(GENERATED)
    plan = plan_features(features, config.model, table)
    if not config.get("exact", True):  # a run that is resumed may have no such setting
        plan = replace(plan, shortcuts=replace(USUAL, decord=data.name == "mediaeval"))
    counts = table.rows["split"].value_counts(sort=False)
    given = f" ({', '.join(f'{count} {split}' for split, count in counts.items())})" * (len(counts) > 1)
    log.info("%d clips from %s%s", len(table.rows), table.source, given)
    if data.name == "csv" and not plan.has_videos:
        log.warning("No videos or images were found beside %s, so the model will not look at any.", table.source)
    log.info("\n".join(f"  {name:<19}{source}" for name, source in plan.table().to_numpy()))
    return table, plan


def check_overrides_used(table: ClipTable, plan: Plan, overrides: list[str]) -> None:
    """Refuse an override that adds or sets up a feature which this data set cannot supply, or splits it anew."""
    for override in overrides:
        if override.lstrip("+").startswith("data.val_fraction=") and (table.rows["split"] == "val").any():
            raise VimemError(f"{override} would have no effect, as the labels say which clips are for validation")
        # Word vectors only say where to look, and a null that is not added asks for nothing.
        asked = re.match(r"(?:\++|(?!.*=null$))features\.(\w+)\b(?!\.vectors=)", override)
        if asked and asked[1] in plan.left_out:
            raise VimemError(f"{override} would have no effect, as {asked[1]} is left out: {plan.left_out[asked[1]]}")
