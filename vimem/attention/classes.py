"""Saliency coverage and visibility, by how memorable the images are. The paper's Figures 5 and 7."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import cv2
import numpy as np
import pandas as pd

from vimem.attention.classes_page import write_classes_page
from vimem.attention.files import check_page, find_images, read_scored_images, write_tables
from vimem.attention.groups import find_groups
from vimem.attention.shipped import shipped_maps
from vimem.attention.statistics import CLASSES, difference, holm, memorability_classes, random_classes
from vimem.attention.workers import for_each_image
from vimem.errors import ClipError, VimemError
from vimem.features.rare import rare_saliency, unit_range
from vimem.features.visibility import NAMES, coverage, visibility
from vimem.model.metrics import spearman

THUMBNAIL_PX = 48
MOST_COLOUR = 16  # the spread of red, green and blue that compression may leave in a grey map

Map = tuple[float, np.ndarray]  # a saliency map's coverage, and its thumbnail from 0 to 1


class ClassTables(NamedTuple):
    summary: pd.DataFrame  # a row per saliency model, the one that best separates the classes first
    images: pd.DataFrame  # a row per image, the least memorable first: class, group, each model's coverage, V1 and V2


def compare_classes(
    data: str | Path, *, maps: Iterable[str | Path] = (), shipped: bool = True, output: str | Path | None = None
) -> ClassTables:
    """Compare RARE, the shipped saliency head, and each folder of `maps`, whose files are named as the images are."""
    table, images = read_scored_images(Path(data))
    images = images.sort_values("score", kind="stable")
    classes, paths = memorability_classes(images["score"], table), images["path"].tolist()
    map_paths: dict[str, list[Path]] = {}
    for folder in map(Path, [maps] if isinstance(maps, str | Path) else maps):
        if (name := folder.absolute().name) in ("RARE", "shipped", *map_paths):
            raise VimemError(f"{folder}: a model takes its folder's name, and another is called {name}; rename it")
        map_paths[name] = find_images(images["file"], folder, "save each map as a grey PNG with its image's name")
    page = check_page(output, "classes", ClassTables._fields, [table])

    models = {name: for_each_image(_users_map, files, name) for name, files in map_paths.items()}
    rare, visibilities = zip(*for_each_image(_attention, paths, "RARE, visibility"), strict=True)
    models = {"RARE": list(rare)} | models
    if shipped:
        by_position = {position: _reduced(density) for position, density in shipped_maps(paths)}
        models["shipped"] = [by_position[position] for position in range(len(paths))]

    coverages = pd.DataFrame({name: [value for value, _ in found] for name, found in models.items()}, images.index)
    groups = pd.Series(find_groups(images, paths), images.index)
    summary = pd.DataFrame(_separation(coverages[name], images["score"], classes, groups) for name in models)
    drawn = random_classes(classes, groups)
    draws = {} if drawn is None else {name: coverages[name].to_numpy()[drawn].mean(axis=2) for name in models}
    summary = summary.assign(p_holm=holm(summary["p"])).join(_stability(draws), on="model")
    summary = summary.sort_values("separation", ascending=False, ignore_index=True)
    parts = [
        images[["file", "score"]].assign(**{"class": classes}, group=groups),
        coverages.add_prefix("coverage_"),
        pd.DataFrame(list(visibilities), images.index, NAMES[1:]),
    ]
    tables = ClassTables(summary, pd.concat(parts, axis=1).reset_index(drop=True))
    if page:
        write_tables(page, tables._asdict())
        averages = {name: _averages(found, classes) for name, found in models.items()}
        write_classes_page(page, summary, tables.images, averages, draws)
    return tables


def _reduced(saliency: np.ndarray) -> Map:
    return coverage(saliency), cv2.resize(unit_range(saliency), (THUMBNAIL_PX,) * 2, interpolation=cv2.INTER_AREA)


def _attention(image: np.ndarray) -> tuple[Map, np.ndarray]:
    return _reduced(rare_saliency(image)), visibility(image)


def _users_map(image: np.ndarray) -> Map:
    if np.ptp(image, axis=2).max() > MOST_COLOUR:
        raise ClipError("it is in colour; a saliency map must be grey, and brighter where it is more salient")
    return _reduced(image[..., 1])


def _averages(maps: list[Map], classes: pd.Series) -> np.ndarray:
    """(3, h, w), in the order of CLASSES."""
    thumbnails = np.array([thumbnail for _, thumbnail in maps])
    return np.array([thumbnails[classes == name].mean(axis=0) for name in CLASSES])


def _separation(coverages: pd.Series, scores: pd.Series, classes: pd.Series, groups: pd.Series) -> dict[str, Any]:
    by_class = coverages.groupby(classes)
    return {
        "model": coverages.name,
        "separation": by_class.transform("mean").var() / coverages.var() if np.ptp(coverages) else 0.0,  # eta squared
        "spearman": spearman(coverages.to_numpy(), scores.to_numpy()),
        **{f"mean_{name}": by_class.get_group(name).mean() for name in CLASSES},
        **difference(by_class.get_group("high"), by_class.get_group("low"), groups),
    }


def _stability(draws: dict[str, np.ndarray]) -> pd.DataFrame:
    """How often the paper's finding holds, from each model's (draws, 3) coverages of random classes."""
    shares = [
        ((means[:, 0] < means[:, 1:].min(axis=1)).mean(), (means[:, 0] < means[:, 2]).mean())
        for means in draws.values()
    ]
    return pd.DataFrame(shares, pd.Index(draws, dtype=str), ["draws_high_lowest", "draws_high_below_low"], dtype=float)
