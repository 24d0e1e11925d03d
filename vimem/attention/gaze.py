"""Do people look differently at memorable images? The paper's Figures 1 to 3."""

from itertools import combinations
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from vimem.attention.congruency import box_congruency, roc_congruency
from vimem.attention.files import check_page, find_images, known_images, read_scores_of, write_tables
from vimem.attention.fixations import inside_images, read_fixations
from vimem.attention.gaze_page import write_gaze_page
from vimem.attention.groups import find_groups
from vimem.attention.shipped import shipped_scores
from vimem.attention.statistics import CLASSES, difference, holm, memorability_classes, standard_error
from vimem.attention.workers import for_each_image
from vimem.errors import VimemError
from vimem.progress import progress

WINDOWS = {"first 2": 2, "first 4": 4, "first 6": 6, "all": np.inf}  # of each observer's fixations on an image
EXTREMES = 20


class GazeTables(NamedTuple):
    summary: pd.DataFrame  # a row per measure, window of fixations and group: images, mean, sem
    tests: pd.DataFrame  # a row per measure, window and pair of groups: what `difference` gives, and p_holm
    images: pd.DataFrame  # a row per image and window: score, class, image_group and each measure


def compare_gaze(
    fixations: str | Path,
    scores: str | Path | None = None,
    *,
    images: str | Path | None = None,
    size: tuple[int, int] | None = None,
    px_per_degree: float | None = None,
    output: str | Path | None = None,
) -> GazeTables:
    """Compare gaze between the classes of a table of `scores` or, without one, of the shipped model's scores.

    The images are in the folder `images`, or else beside the fixations. `size` is their (width, height) in the
    fixations' pixels, where that is not the files' own; with it and `scores`, no images are needed.
    """
    if not all(0 < value < np.inf for value in (*(size or ()), 1 if px_per_degree is None else px_per_degree)):
        raise VimemError("the size and the pixels per degree must be above 0")
    table = Path(fixations)
    folder = Path(images or table.parent)
    looks = read_fixations(table, known_images(folder, None if scores is None else Path(scores)))
    given = None if scores is None else read_scores_of(looks["file"].unique(), Path(scores))
    if given is not None:
        looks = looks[looks["file"].isin(given.index)]
    files = looks["file"].unique()
    needs_images = images is not None or size is None or scores is None
    advice = "name the images' folder, or give their size and a table of scores"
    paths = find_images(files, folder, advice) if needs_images else []
    page = check_page(output, "gaze", GazeTables._fields, [table, Path(scores or table)])

    sizes = [size] * len(files) if size else for_each_image(lambda image: image.shape[1::-1], paths, "sizes")
    stimuli = pd.DataFrame(sizes, pd.Index(files, name="file"), ["width", "height"]).assign(path=paths or None)
    inside = inside_images(looks, stimuli, table)
    stimuli["score"] = shipped_scores(paths) if given is None else given["score"]
    stimuli["class"] = memorability_classes(stimuli["score"], Path(scores or table))
    labels = stimuli.assign(captions="", group="") if given is None else given.loc[files]
    stimuli["image_group"] = find_groups(labels, paths)

    measures = measure_images(inside, stimuli)
    if px_per_degree:
        measures = measures.rename(columns={"saccade_px": "saccade_deg"})
        measures["saccade_deg"] /= px_per_degree
    rows = stimuli[["score", "class", "image_group"]].join(measures).reset_index()
    tables = GazeTables(*compare_groups(measures, stimuli), rows)
    if given is None:
        tables = GazeTables(*(part.assign(classes="model-labelled") for part in tables))
    if page:
        write_tables(page, tables._asdict())
        write_gaze_page(page, tables.summary, tables.tests, stimuli, inside, len(looks) - len(inside), given is None)
    return tables


def measure_images(looks: pd.DataFrame, stimuli: pd.DataFrame) -> pd.DataFrame:
    """Each measure by file and window. Every observer weighs the same, however many fixations they made."""
    windows = {}
    for window, last in progress(WINDOWS.items(), "congruency", unit="window"):
        early = looks[looks["ordinal"] <= last]
        by_observer = early.groupby(["file", "observer"])[["duration_ms", "saccade_px"]].mean()
        points, ordinals = early[["x", "y"]].to_numpy(), early["ordinal"].to_numpy()
        observers, _ = early["observer"].factorize()
        congruency = {}
        for file, rows in early.groupby("file").indices.items():
            size = np.array([stimuli.at[file, "width"], stimuli.at[file, "height"]])
            congruency[file] = {
                "roc_congruency": roc_congruency(points[rows], observers[rows], size),
                "box_congruency": box_congruency(points[rows], ordinals[rows], size),
            }
        found = by_observer.groupby("file").mean().join(pd.DataFrame.from_dict(congruency, orient="index"))
        windows[window] = found.reindex(stimuli.index)
    return pd.concat(windows, names=["fixations"]).swaplevel()


def compare_groups(measures: pd.DataFrame, stimuli: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The summary and the tests. Fixations on one image are not independent, nor are images of one `image_group`."""
    ranked, count = stimuli["score"].sort_index().sort_values(kind="stable").index, min(EXTREMES, len(stimuli) // 2)
    extremes = {f"top {count}": ranked[-count:], f"bottom {count}": ranked[:count]}
    groups = {name: stimuli.index[stimuli["class"] == name] for name in CLASSES} | extremes
    units, means, tests = stimuli["image_group"], [], []
    for measure in measures:
        for window in WINDOWS:
            column = measures[measure].xs(window, level="fixations")
            values = {name: column[files].dropna() for name, files in groups.items()}
            key = {"measure": measure, "fixations": window}
            for name, group in values.items():
                error = standard_error(group, units)
                means.append(key | {"group": name, "images": len(group), "mean": group.mean(), "sem": error})
            for first, second in [*combinations(CLASSES, 2), tuple(extremes)]:
                found = difference(values[first], values[second], units)
                tests.append(key | {"group": first, "against": second} | found)
    table = pd.DataFrame(tests)
    return pd.DataFrame(means), table.assign(p_holm=holm(table["p"]))
