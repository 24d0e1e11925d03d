"""The look that every page's plots share."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure

BLUE, ORANGE, GREY = "#3f87d4", "#dd7a33", "#8b919b"  # each reads on both light and dark paper


def new_plot(x_label: str, y_label: str, height_in: float = 3.2) -> tuple[Figure, Axes]:
    """Axes narrow enough to be read on a phone, and to stand two abreast on a desktop."""
    figure = Figure(figsize=(4.9, height_in))
    axes = figure.add_subplot(axisbelow=True)
    axes.set_xlabel(x_label, fontsize=9.5, labelpad=6)
    axes.set_ylabel(y_label, fontsize=9.5, labelpad=6)
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(length=0, pad=5, labelsize=9)
    axes.locator_params(nbins=6)
    axes.grid(axis="y")
    return figure, axes
