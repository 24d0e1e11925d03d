"""Thumbnails by which near-duplicate clips are found. No model reads them."""

import cv2
import numpy as np
import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import EVEN, KEY, Sampling

SIDE = 32
# The last three lie off the even grid, so that however a copy is shifted in time, some of its frames nearly coincide.
FRAMES = Sampling(tuple(sorted({*EVEN, *KEY, 0.3125, 0.425, 0.7375})), (SIDE, SIDE))


class Fingerprint(Feature):
    name = "fingerprint"
    samplings = (FRAMES,)

    def __call__(self, batch: Batch) -> Tensor:
        """(B, 16, 48, 32) uint8 YUV 4:2:0: 32 rows of luma, then the chroma."""
        windows = [window.frames[FRAMES].pixels for window in batch.windows]
        return torch.from_numpy(np.array([[cv2.cvtColor(rgb, cv2.COLOR_RGB2YUV_I420) for rgb in w] for w in windows]))
