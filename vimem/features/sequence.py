"""The frozen backbones' embedding of each of ten evenly spaced frames, in their order."""

import torch
from torch import Tensor

from vimem.features.batch import Batch
from vimem.features.embedding import Embedding, encoded


class Sequence(Embedding):
    name = "sequence"

    def __call__(self, batch: Batch) -> Tensor:
        return torch.cat([encoded(batch, backbone, "output") for backbone in self.backbones], 2).half()  # (B, 10, D)
