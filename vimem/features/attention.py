"""The 17 numbers of Mancas and Le Meur (2013), averaged over the key frames."""

import numpy as np
import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import KEY, Sampling

FRAMES = Sampling(KEY, (256, 256))


class Attention(Feature):
    name = "attention"
    samplings = (FRAMES,)

    def __call__(self, batch: Batch) -> Tensor:
        from vimem.features.visibility import attention_features

        def measure(frames: Tensor) -> Tensor:
            numbers = np.array([attention_features(frame) for frame in frames.cpu().numpy()])
            return torch.tensor(numbers, device=frames.device)

        return batch.per_frame(FRAMES, measure).mean(1).float()
