"""The shipped model's score and saliency map for each image."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from vimem.data.folders import printable
from vimem.errors import ClipError, VimemError
from vimem.predict import load_model, predict


def shipped_scores(paths: list[Path]) -> np.ndarray:
    rows = predict(paths).set_index("file").loc[[printable(path.as_posix()) for path in paths]]
    for file, error in rows["error"].items():
        if error:
            raise VimemError(f"{file}: {error}")
    return rows["score"].to_numpy()


def shipped_maps(paths: list[Path]) -> Iterator[tuple[int, np.ndarray]]:
    """(position in `paths`, fixation density), as they become ready. Only the saliency head and its backbone run."""
    from vimem.extraction.stream import stream
    from vimem.features.batch import Batch  # these import torch, which nothing else in the study needs
    from vimem.features.saliency import FRAMES

    bundle = load_model().bundle
    saliency = bundle.saliency
    assert saliency is not None

    def densities(batch: Batch) -> list[np.ndarray]:
        return list(saliency.density(batch, FRAMES)[:, 0].cpu().numpy())

    for position, outcome in stream(dict(enumerate(paths)), [saliency], [FRAMES], densities, bundle.net.margins.device):
        if isinstance(outcome, ClipError):
            raise VimemError(f"{paths[position]}: {outcome}")
        if outcome is not None:
            yield position, outcome
