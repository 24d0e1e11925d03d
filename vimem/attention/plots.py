"""The look that the study's plots share with the training report's."""

from vimem.report.training import BLUE, GREY, ORANGE
from vimem.report.training import _plot as new_plot

__all__ = ["BLUE", "GREY", "ORANGE", "new_plot"]
