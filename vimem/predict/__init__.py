"""Score clips. Nothing heavy is imported until one of these functions is called."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pathlib import Path

    import pandas as pd

    from vimem.predict.model import Model
    from vimem.predict.request import Captions, Clips


def load_model(name: str | Path = "default", device: str | None = None) -> Model:
    """Open "default", "accurate", or a run's model file. `device` is "cpu" or "cuda"; by default, CUDA if present."""
    from vimem.predict.model import Model

    return Model(name, device)


def predict(
    clips: Clips,
    model: str | Path | Model = "default",
    *,
    captions: Captions = None,
    features: str | Path | None = None,
    device: str | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    segments: str | Path | None = None,
) -> pd.DataFrame:
    """Score a file, a folder, a list of them, or uint8 RGB frames of shape (T, H, W, 3) or (H, W, 3).

    Returns a row per file: `file`, `score`, the 90% interval `low` to `high`, and `error`, which is empty unless the
    file could not be scored. `captions` is a table's path or a mapping from file to caption, and `features` a folder
    of MediaEval's official features. `output`, `report` and `segments` name files to write: this table, an HTML page,
    and a table of every 7-second window.
    """
    from vimem.predict.job import run_job
    from vimem.predict.model import Model

    opened = model if isinstance(model, Model) else Model(model, device)
    return run_job(opened, clips, captions, features, output=output, report=report, segments=segments).scores
