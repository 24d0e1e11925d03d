"""A table of fixations, checked and put in viewing order."""

import logging
from collections.abc import Collection
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data.matching import clip_id, match_names
from vimem.data.sheets import place
from vimem.data.tables import FILE, Column, read_table
from vimem.errors import VimemError

COLUMNS = (
    FILE,
    Column("observer", aliases=("participant", "subject")),
    Column("order", "number", required=False),
    Column("x", "number"),
    Column("y", "number"),
    Column("duration_ms", "number"),
)

log = logging.getLogger(__name__)


def read_fixations(path: Path, images: Collection[str] = ()) -> pd.DataFrame:
    """COLUMNS by line number, and `ordinal`, which counts each observer's fixations on an image from 1."""
    looks = read_table(path, COLUMNS, clips=images)

    def refuse(faulty: pd.Series, cause: str) -> None:
        if faulty.any():
            raise VimemError(f"{place(path, faulty.idxmax())}: {cause}")

    if looks.empty:
        raise VimemError(f"{path} has no fixations")
    for name in looks:
        refuse(looks[name].isna() | looks[name].eq(""), f"{name} is empty")
    refuse(looks["duration_ms"] <= 0, "duration_ms must be above 0")
    if looks["duration_ms"].median() < 10:
        raise VimemError(f"{path}: most durations are under 10, which looks like seconds; give milliseconds")
    names = set(looks["file"].unique())
    bare = {name for name in names if clip_id(name) == name}
    with_suffix = match_names(sorted(bare), sorted(names - bare))  # "a" and "a.jpg" are one image
    looks["file"] = looks["file"].map({name: with_suffix.get(name, name) for name in names})
    if "order" in looks:
        refuse(looks.duplicated(["file", "observer", "order"]), "an earlier line has the same file, observer and order")
        looks = looks.sort_values("order", kind="stable")
    return looks.assign(ordinal=looks.groupby(["file", "observer"]).cumcount() + 1).sort_values(["file", "ordinal"])


def inside_images(looks: pd.DataFrame, stimuli: pd.DataFrame, path: Path) -> pd.DataFrame:
    """The fixations that fall on their image, each with `saccade_px`, its distance from the one before if that did."""
    points, sizes = looks[["x", "y"]].to_numpy(), stimuli.loc[looks["file"], ["width", "height"]].to_numpy()
    inside = ((points >= 0) & (points < sizes)).all(axis=1)
    if inside.mean() < 0.75 or np.median(np.abs(points)) <= 1:
        raise VimemError(
            f"{path}: x and y do not look like pixels from each image's top left corner: {1 - inside.mean():.0%} are "
            f"outside their image, and they reach {points[:, 0].max():g} and {points[:, 1].max():g}. "
            "Convert them, or give the size at which the images were shown"
        )
    if not inside.all():
        log.warning("%s: left out %d of %d fixations, which are outside their image", path, (~inside).sum(), len(looks))
    looks = looks[inside]
    steps = looks.groupby(["file", "observer"])[["x", "y", "ordinal"]].diff()
    return looks.assign(saccade_px=np.hypot(steps["x"], steps["y"]).where(steps["ordinal"] == 1))
