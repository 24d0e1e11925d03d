"""InceptionV3's 1,000 ImageNet class activations on the key frames."""

import torch
from torch import Tensor

from vimem.backbones.inception import SIZE
from vimem.backbones.registry import load_backbone
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import KEY, Sampling

FRAMES = Sampling(KEY, SIZE)


class Inception(Feature):
    name = "inception"
    samplings = (FRAMES,)
    backbones = ("inception",)

    def prepare(self, device: torch.device, int8: bool = False) -> None:
        self.network = load_backbone("inception", device, "classifier")

    def __call__(self, batch: Batch) -> Tensor:
        return batch.per_frame(FRAMES, self.network).flatten(1).half()  # (B, 3000)
