"""The page of the analysis by memorability class."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.figure import Figure

from vimem.attention.groups import describe_groups
from vimem.attention.statistics import CLASS_SIZE, CLASSES, DRAWS, describe_classes
from vimem.report.page import Section, write_page
from vimem.report.plots import BLUE, GREY, ORANGE, new_plot

RANK = "Images, from the least to the most memorable"
CORRELATED = {"V1": "the image with each of 8 ever more blurred versions", "V2": "each version with the next"}


def write_classes_page(
    path: Path,
    summary: pd.DataFrame,
    images: pd.DataFrame,
    averages: dict[str, np.ndarray],
    draws: dict[str, np.ndarray],
) -> None:
    """By model, `averages` has each class's mean map, and `draws` the (draws, 3) coverages of any random classes."""
    window = max(len(images) // 10, 2) | 1
    comparison = (
        "Coverage is the mean of a saliency map once it is scaled to run from 0 to 1, so it is low where one region "
        "stands out. The paper finds it lowest in the most memorable images.\n\n"
        "Separation is the share of coverage's variance that lies between the three classes, and Spearman is its "
        "correlation with the score. The difference is the high class's mean less the low class's, with its 95% "
        "interval and Welch's p, which p_holm adjusts for the number of models."
    )
    sections = [Section("Saliency models compared", comparison, summary.filter(regex="^(?!mean_|draws_)"))]
    sections.append(_random_classes(summary, draws))
    for model in summary["model"]:
        coverages = images[f"coverage_{model}"]
        text = f"Each class's average map and its mean; then each image's coverage, with a running median of {window}."
        figures = [_average_maps(averages[model]), _coverage_plot(coverages, window)]
        sections.append(Section(f"Coverage: {model}", text, figures=figures))
    for kind, meaning in CORRELATED.items():
        steps = images.filter(regex=f"^{kind.lower()}_")
        text = f"{kind} correlates {meaning}. Raw values, then the running median of {window}; 8 is the most blurred."
        figures = [_visibility_plot(steps, kind, 1), _visibility_plot(steps, kind, window)]
        sections.append(Section(f"Visibility: {kind}", text, figures=figures))
    intro = f"{describe_classes(images['score'], images['class'])} {describe_groups(images['group'])}"
    write_page(path, "Attention by memorability", intro.strip(), sections)


def _random_classes(summary: pd.DataFrame, draws: dict[str, np.ndarray]) -> Section:
    heading = f"Random classes of {CLASS_SIZE} images"
    if not draws:
        return Section(heading, f"The paper's check takes more than {CLASS_SIZE} unrelated images in each class.")
    text = (
        f"As in the paper, {CLASS_SIZE} images are drawn from each class, here {DRAWS:,} times. The paper finds the "
        "high class's coverage the lowest, whichever images are drawn. The table gives the share of draws in which it "
        "is the lowest, and in which it is below the low class's; chance is a third and a half. The draws all come "
        "from these images, so a share is no test of significance, least of all where a class has few to draw from."
    )
    figures = [_draws_plot(draws[model], model) for model in summary["model"]]
    return Section(heading, text, summary.filter(regex="^model$|^draws_"), figures)


def _draws_plot(means: np.ndarray, model: str) -> Figure:
    figure, axes = new_plot(f"Coverage of a drawn class: {model}", "Draws")
    axes.hist(means, bins=40, histtype="step", color=(ORANGE, GREY, BLUE), label=CLASSES)
    axes.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, frameon=False, fontsize=9, reverse=True)
    return figure


def _average_maps(maps: np.ndarray) -> Figure:
    figure = Figure(figsize=(4.6, 2.4), layout="constrained")
    for axes, name, average in zip(figure.subplots(1, 3), CLASSES, maps, strict=True):
        shown = axes.imshow(average, cmap="magma", vmin=0, vmax=maps.max() or 1, interpolation="none")
        axes.set_title(f"{name}: {average.mean():.3f}", fontsize=9.5)
        axes.set_axis_off()
    figure.colorbar(shown, ax=figure.axes, location="bottom", shrink=0.6).ax.tick_params(labelsize=9)
    return figure


def _coverage_plot(coverages: pd.Series, window: int) -> Figure:
    figure, axes = new_plot(RANK, "Coverage")
    axes.plot(coverages, ".", color=GREY, markersize=3, markeredgewidth=0, rasterized=True)
    axes.plot(coverages.rolling(window, center=True).median(), color=BLUE, linewidth=2)
    return figure


def _visibility_plot(steps: pd.DataFrame, kind: str, window: int) -> Figure:
    figure, axes = new_plot(RANK, f"{kind}, raw" if window == 1 else f"{kind}, median-filtered")
    axes.set_prop_cycle(color=colormaps["viridis"](np.linspace(0.2, 0.9, steps.shape[1])))
    if window == 1:
        lines = axes.plot(steps, ".", markersize=2.5, markeredgewidth=0, rasterized=True)
    else:
        lines = axes.plot(steps.rolling(window, center=True).median(), linewidth=1.4)
    labels = [str(step + 1) for step in range(len(lines))]
    compact = {"fontsize": 9, "markerscale": 3, "handlelength": 1, "handletextpad": 0.3, "columnspacing": 1}
    axes.legend(lines, labels, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=len(lines), frameon=False, **compact)
    return figure
