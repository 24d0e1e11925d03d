"""What every backbone is, and what one of images gives."""

from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Self

import torch
from torch import Tensor, nn


class Backbone(nn.Module):
    """A pretrained network. It stays in evaluation mode, even as part of a module that is being trained."""

    def train(self, mode: bool = True) -> Self:
        return super().train(False)

    def frozen_on(self, device: torch.device) -> Self:
        return self.requires_grad_(False).eval().to(device)

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device


@dataclass(frozen=True)
class Picture:
    """The frames that an image backbone takes, as (N, height, width, 3) uint8 RGB."""

    size: tuple[int, int]
    whole: bool  # it can take the whole picture, stretched
    cropped: bool  # it can take a cut from the centre


@dataclass(frozen=True)
class Encoding:
    """Only the built-in transformers give more than `output`. Of the others, the next two have no columns."""

    output: Tensor  # (N, D) the network's own embedding
    pooled: Tensor  # (N, D) the CLS tokens of some layers, and the mean patch tokens of others
    activations: Tensor  # (N, 8, MLP width) MLP activations: the CLS token's in 4 layers, then the patches' peak in 4
    maps: Tensor | None = None  # (N, rows, columns, C) the patch tokens of some layers, normalised, in 16 bits
    tokens: dict[int, Tensor] = field(default_factory=dict)  # (N, tokens, width) the input of that many last blocks


class ImageBackbone(Backbone):
    def forward(self, frames: Tensor, last_blocks: Collection[int] = (), trace: bool = False) -> Encoding:
        """`last_blocks` says where `tokens` are taken, and `trace` keeps gradients with respect to the first."""
        raise NotImplementedError
