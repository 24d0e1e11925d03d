"""Predict how likely people are to remember a video clip."""

from importlib import import_module
from typing import Any

from vimem.errors import VimemError

# Binding the functions here, after their packages have loaded, keeps them callable in any import order.
from vimem.extract import extract
from vimem.predict import iter_predict, load_model, predict
from vimem.train import train

# These import PyTorch, or Lightning too, so they are loaded when they are first asked for.
_LAZY = {
    "Batch": "vimem.features.batch",
    "ClipDataModule": "vimem.train.datamodule",
    "Feature": "vimem.features.base",
    "Sampling": "vimem.video.frames",
    "ViMemModule": "vimem.train.module",
}

__all__ = ["VimemError", "extract", "iter_predict", "load_model", "predict", "train"]


def __getattr__(name: str) -> Any:
    if name not in _LAZY:
        raise AttributeError(f"module 'vimem' has no attribute {name!r}")
    return getattr(import_module(_LAZY[name]), name)
