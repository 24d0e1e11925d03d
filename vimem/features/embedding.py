"""The frozen backbones' features, pooled over ten evenly spaced frames."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.backbones.registry import picture_of, pinned_names
from vimem.backbones.vit_configs import VITS
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import EVEN, Sampling

PARTS = ("output", "pooled", "activations")  # of an Encoding


@dataclass(eq=False)
class Embedding(Feature):
    name = "embedding"

    backbones: tuple[str, ...] = ("clip",)

    def __post_init__(self) -> None:
        self.backbones = pinned_names(self.backbones, VITS, f"features.{self.name}.backbones")
        if not self.backbones:
            raise VimemError(f"features.{self.name}.backbones is empty")
        self.samplings = views_of(*self.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        parts = []
        for backbone in self.backbones:
            output, pooled, activations = (encoded(batch, backbone, part) for part in PARTS)
            parts += [output, pooled, activations[:, :, 2:4].flatten(2)]  # the CLS token's, in the last two layers
        return torch.cat(parts, 2).mean(1).half()


def views_of(*backbones: str) -> tuple[Sampling, ...]:
    """The even frames and the odd ones, for each backbone.

    They take turns to be seen whole and cut from the centre, if it can take both. Two views predict people better than
    one, and taking turns makes the second free.
    """
    views: list[Sampling] = []
    for picture in map(picture_of, backbones):
        views.append(Sampling(EVEN[0::2], picture.size, fit="stretch" if picture.whole else "crop"))
        views.append(Sampling(EVEN[1::2], picture.size, fit="crop" if picture.cropped else "stretch"))
    return tuple(views)


def encoded(batch: Batch, backbone: str, part: str | int) -> Tensor:
    """(B, 10, ...) a part of the ten frames' encodings, in time order."""
    return torch.stack([batch.encode(backbone, view, part) for view in views_of(backbone)], 2).flatten(1, 2)
