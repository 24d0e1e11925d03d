"""Mancas and Le Meur's study of attention and memorability (2013), on your own images, scores and gaze."""

from importlib import import_module
from typing import Any

_HOMES = {
    "rare_saliency": "vimem.features.rare",
    "attention_features": "vimem.features.visibility",
    "compare_features": "vimem.attention.prediction",
    "compare_classes": "vimem.attention.classes",
    "compare_gaze": "vimem.attention.gaze",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    """Import on first use, so that --help and the 17 numbers do not wait for pandas, SciPy and Matplotlib."""
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)
