"""Predict how likely people are to remember a video clip."""

from vimem.errors import VimemError

# Binding the function here, after its package has loaded, keeps `vimem.predict` callable in any import order.
from vimem.predict import iter_predict, load_model, predict

__all__ = ["VimemError", "iter_predict", "load_model", "predict"]
