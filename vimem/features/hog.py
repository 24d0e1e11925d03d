"""Histograms of oriented gradients (Dalal and Triggs, 2005) on 32x32 windows of the key frames."""

import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import KEY, Sampling

ORIENTATIONS = 9
CELL_PX = 16  # a window is 2x2 cells
FRAMES = Sampling(KEY, (192, 352), grey=True)


class Hog(Feature):
    name = "hog"
    samplings = (FRAMES,)

    def __call__(self, batch: Batch) -> Tensor:
        return batch.per_frame(FRAMES, lambda frames: oriented_gradients(frames[..., 0])).flatten(1).half()


def oriented_gradients(luma: Tensor) -> Tensor:
    """(N, H, W) -> (N, H/32, W/32, 36): each window's four cell histograms, under L2-Hys normalisation."""
    luma = luma.float()
    down = F.pad(luma[:, 2:] - luma[:, :-2], (0, 0, 1, 1))
    right = F.pad(luma[:, :, 2:] - luma[:, :, :-2], (1, 1))
    bins = (torch.atan2(down, right).rad2deg() * (ORIENTATIONS / 180)).floor().long() % ORIENTATIONS

    def by_cell(values: Tensor) -> Tensor:  # (N, H, W) -> (N, rows, columns, pixels of a cell)
        return values.unfold(1, CELL_PX, CELL_PX).unfold(2, CELL_PX, CELL_PX).flatten(3)

    bins, strength = by_cell(bins), by_cell(torch.hypot(down, right))
    cells = strength.new_zeros(*bins.shape[:3], ORIENTATIONS).scatter_add_(3, bins, strength)
    windows = cells.unfold(1, 2, 2).unfold(2, 2, 2).movedim(3, -1).flatten(3)
    return F.normalize(F.normalize(windows, dim=-1).clamp(max=0.2), dim=-1)
