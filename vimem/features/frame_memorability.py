"""An image memorability head's score for ten evenly spaced frames."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import PARTS, encoded, views_of
from vimem.features.head import Head

MARGIN = 0.05  # the head works in logits of scores that are drawn in this far from 0 and 1


@dataclass(eq=False)
class FrameMemorability(Feature):
    name = "frame_memorability"

    head: Head

    def __post_init__(self) -> None:
        self.backbones, self.samplings = self.head.backbones, views_of(*self.head.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        return memorability(self.head.on(batch.device), head_inputs(batch, self.backbones))  # (B, 10)


def head_inputs(batch: Batch, backbones: tuple[str, ...]) -> Tensor:
    """(B, 10, D) each backbone's output, pooled tokens and MLP activations, side by side."""
    return torch.cat([encoded(batch, name, part).flatten(2) for name in backbones for part in PARTS], 2)


def memorability(weights: dict[str, Tensor], inputs: Tensor) -> Tensor:
    """Kernel ridge regression: linear in all the inputs, and RBF on their leading principal components."""
    (scaled, points), centres = project(weights, inputs), kernel_centres(weights)
    distances = points.square().sum(-1, keepdim=True) - 2 * points @ centres.T + centres.square().sum(1)
    dual_coef = weights["pulls"]  # their key in model files
    logits = weights["offset"] + scaled @ weights["slopes"] + (-distances).exp() @ dual_coef
    return (logits.sigmoid() - MARGIN) / (1 - 2 * MARGIN)


def project(weights: dict[str, Tensor], inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The standardised inputs, and their principal components."""
    scaled = (inputs - weights["mean"]) * weights["gain"]
    return scaled, scaled @ weights["signs"] * weights["point_step"]


def kernel_centres(weights: dict[str, Tensor]) -> Tensor:
    """(pictures, components) the principal components of the training pictures."""
    return weights["centres"] * weights["centre_step"]
