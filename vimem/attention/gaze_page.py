"""The page of the gaze analysis."""

from pathlib import Path

import cv2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from vimem.attention.congruency import fixation_map
from vimem.attention.groups import describe_groups
from vimem.attention.statistics import CLASSES, describe_classes
from vimem.report.page import Section, write_page
from vimem.report.plots import BLUE, GREY, ORANGE, new_plot
from vimem.video.images.still import read_image

EXAMPLES = 2  # from each end
PICTURE_PX = 320
SACCADE = "The distance from one fixation to the next."
MEASURES = {  # heading, axis label, meaning
    "duration_ms": ("Fixation duration", "Milliseconds", "The paper finds longer fixations on memorable images."),
    "saccade_px": ("Saccade length", "Pixels", SACCADE),
    "saccade_deg": ("Saccade length", "Degrees", SACCADE),
    "roc_congruency": (
        "Congruency, by ROC",
        "Area under the curve",
        "How well the others' fixations predict each observer's. Chance is 0.5 and perfect agreement 1. "
        "The paper finds it highest on memorable images, and falling over time.",
    ),
    "box_congruency": (
        "Congruency, by bounding box",
        "Share outside the box",
        "The share of the image outside the box around everyone's first fixation, second, and so on, averaged. "
        "One stray observer lowers it a great deal.",
    ),
}


def write_gaze_page(
    path: Path,
    summary: pd.DataFrame,
    tests: pd.DataFrame,
    stimuli: pd.DataFrame,
    looks: pd.DataFrame,
    left_out: int,
    model_labelled: bool,
) -> None:
    intro = [describe_classes(stimuli["score"], stimuli["class"]), describe_groups(stimuli["image_group"])]
    if model_labelled:
        intro.append("The classes are model-labelled: these are the shipped model's scores, not people's memory.")
    intro.append(
        f"There are {len(looks):,} fixations by {looks['observer'].nunique()} observers"
        + (f", after {left_out:,} outside their image were left out. " if left_out else ". ")
        + "Each image counts once. Error bars are standard errors, ci_low to ci_high is a difference's 95% interval, "
        f"and p_holm is Welch's p adjusted for all {tests['p'].count()} tests. A star marks p_holm under 0.05 between "
        "the first and the last group of a plot."
    )
    sections = []
    for measure, means in summary.groupby("measure", sort=False):
        heading, label, meaning = MEASURES[str(measure)]
        own, in_class = tests[tests["measure"] == measure], means["group"].isin(CLASSES)
        figures = [_over_time(means[in_class], own, label), _over_time(means[~in_class], own, label)]
        sections.append(Section(heading, meaning, figures=figures))
    text = (
        "The most and the least memorable images. On the left is each observer's path, with a green ring at its "
        "first fixation; on the right is the density of all fixations."
    )
    ranked = stimuli.sort_values("score", ascending=False)
    examples = pd.concat([ranked.head(EXAMPLES), ranked.tail(EXAMPLES)])
    pictures = [_pictures(stimulus, looks[looks["file"] == file]) for file, stimulus in examples.iterrows()]
    sections.append(Section("Scan paths and heat maps", text, figures=pictures))
    sections.append(Section("Tests", table=tests.loc[:, :"p_holm"]))
    title = "Gaze by model-labelled memorability" if model_labelled else "Gaze by memorability"
    write_page(path, title, "\n\n".join(filter(None, intro)), sections)


def _over_time(means: pd.DataFrame, tests: pd.DataFrame, label: str) -> Figure:
    figure, axes = new_plot("Fixations", label)
    names, windows = means["group"].unique(), means["fixations"].unique()
    steps = np.arange(len(windows))
    colours = (ORANGE, GREY, BLUE) if len(names) == 3 else (ORANGE, BLUE)
    for name, colour, shift in zip(names, colours, np.linspace(-0.05, 0.05, len(names)), strict=True):
        rows = means[means["group"] == name]
        axes.errorbar(steps + shift, rows["mean"], rows["sem"], fmt="o-", markersize=4, color=colour, label=name)
    outermost = tests[(tests["group"] == names[0]) & (tests["against"] == names[-1])]
    for step in steps[outermost["p_holm"] < 0.05]:
        axes.text(step, 0.93, "*", transform=axes.get_xaxis_transform(), ha="center", fontsize=15)
    axes.set_xticks(steps, windows)
    axes.margins(0.08, 0.15)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=9)
    return figure


def _pictures(stimulus: pd.Series, looks: pd.DataFrame) -> Figure:
    size = np.array([stimulus["width"], stimulus["height"]])
    extent = (0, size[0], size[1], 0)
    figure = Figure(figsize=(4.5, 0.35 + 2.2 * min(size[1] / size[0], 1.5)), layout="constrained")
    figure.suptitle(f"{stimulus.name}: {stimulus['score']:.3g}, {stimulus['class']}", fontsize=9.5)
    paths, heat = figure.subplots(1, 2)
    picture: np.ndarray = np.full((1, 1, 3), 70, np.uint8)
    if stimulus["path"]:
        small = np.ceil(PICTURE_PX * size / size.max()).astype(int)
        picture = cv2.resize(read_image(stimulus["path"]), small.tolist(), interpolation=cv2.INTER_AREA)
    for axes in (paths, heat):
        axes.imshow(picture, extent=extent, interpolation="none")
        axes.set(autoscale_on=False, frame_on=False, xticks=[], yticks=[])
    for _, seen in looks.groupby("observer"):
        paths.plot(seen["x"], seen["y"], ".-", color="#ffd23f", linewidth=0.5, markersize=2.5, alpha=0.8)
    first = looks[looks["ordinal"] == 1]
    paths.plot(first["x"], first["y"], "o", color="#19e05a", fillstyle="none", markersize=5)
    density = fixation_map(looks[["x", "y"]].to_numpy(), size)
    heat.imshow(density, extent=extent, cmap="inferno", alpha=0.7, interpolation="none")
    return figure
