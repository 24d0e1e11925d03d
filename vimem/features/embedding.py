"""The frozen backbones' features, pooled over ten evenly spaced frames."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.vit_families import FAMILIES
from vimem.video.frames import EVEN, Sampling

# The frames take turns to be seen whole and cut square from the centre. Two views predict people better than one,
# and taking turns makes the second free.
WHOLE_VIEW = Sampling(EVEN[0::2], (224, 224))
CENTRE_VIEW = Sampling(EVEN[1::2], (224, 224), fit="crop")
SECOND_WHOLE_VIEW = Sampling(EVEN[1::2], (224, 224))


@dataclass(eq=False)
class Embedding(Feature):
    name = "embedding"

    backbones: tuple[str, ...] = ("clip",)

    def __post_init__(self) -> None:
        self.backbones = tuple(self.backbones)
        if not self.backbones or not set(self.backbones) <= FAMILIES.keys():
            raise VimemError(f"features.embedding.backbones takes a list from {', '.join(FAMILIES)}")
        self.samplings = views_of(*self.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        parts = []
        for backbone in self.backbones:
            last_neurons = both_views(batch, backbone, "neurons")[:, :, 2:4]  # the lead token's, in the last two layers
            parts += [both_views(batch, backbone, "core"), last_neurons.flatten(2)]
        return torch.cat(parts, 2).mean(1).half()


def views_of(*backbones: str) -> tuple[Sampling, ...]:
    return WHOLE_VIEW, *{CENTRE_VIEW if FAMILIES[name].likes_crops else SECOND_WHOLE_VIEW for name in backbones}


def both_views(batch: Batch, backbone: str, part: str) -> Tensor:
    """(B, 10, ...) a part of the ten frames' encodings, in time order."""
    return torch.stack([batch.encode(backbone, view, part) for view in views_of(backbone)], 2).flatten(1, 2)
