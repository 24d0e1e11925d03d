"""An image memorability head's score for ten evenly spaced frames."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import PARTS, encoded, views_of
from vimem.features.finetune import FineTuned
from vimem.features.head import Head
from vimem.video.frames import Sampling

ADAPTERS = "finetune."  # begins the keys of a head's fine-tuned part
MARGIN = 0.05  # the head works in logits of scores that are drawn in this far from 0 and 1


@dataclass(eq=False)
class FrameMemorability(Feature):
    name = "frame_memorability"

    head: Head  # kernel ridge regression, and perhaps adapters for its first backbone, whose score is blended in

    def __post_init__(self) -> None:
        self.backbones, self.samplings = self.head.backbones, views_of(*self.head.backbones)
        self._finetuned, arrays = None, self.head.arrays
        if adapters := {key.removeprefix(ADAPTERS): arrays[key] for key in arrays if key.startswith(ADAPTERS)}:
            self.last_blocks, halved = int(arrays["blocks"]), bool(arrays["half_tokens"])
            self._finetuned = FineTuned(Head(self.backbones[:1], adapters), self.last_blocks, halved)

    def prepare(self, device: torch.device, int8: bool = False) -> None:
        super().prepare(device, int8)
        if self._finetuned:
            self._finetuned.prepare(device, int8)

    def __call__(self, batch: Batch) -> Tensor:
        scores, share = self.regression(batch), self.head.on(batch.device).get("share", 0.0)
        return scores.lerp(self._finetuned(batch)[..., 0].clamp(0, 1), share) if self._finetuned else scores

    def regression(self, batch: Batch) -> Tensor:
        """(B, 10) its scores, without the adapters'."""
        return memorability(self.head.on(batch.device), head_inputs(batch, self.backbones))

    def of_view(self, batch: Batch, sampling: Sampling) -> Tensor:
        """(B, T) the regression's scores for other frames, each in one view. The adapters see only half the patches."""
        parts = [batch.encode(name, sampling, part).flatten(2) for name in self.backbones for part in PARTS]
        return memorability(self.head.on(batch.device), torch.cat(parts, 2))


@dataclass(eq=False)
class HeadInputs(Feature):
    """What a head is fitted on: the mean of its inputs over the frames of each view."""

    name = "head_inputs"

    backbone: str

    def __post_init__(self) -> None:
        self.backbones, self.samplings = (self.backbone,), views_of(self.backbone)

    def __call__(self, batch: Batch) -> Tensor:
        return head_inputs(batch, self.backbones).unflatten(1, (-1, 2)).mean(1).half()  # (B, 2, D)


def head_inputs(batch: Batch, backbones: tuple[str, ...]) -> Tensor:
    """(B, 10, D) each backbone's output, pooled tokens and MLP activations, side by side."""
    return torch.cat([encoded(batch, name, part).flatten(2) for name in backbones for part in PARTS], 2)


def memorability(weights: dict[str, Tensor], inputs: Tensor) -> Tensor:
    """Kernel ridge regression: linear in all the inputs, and RBF on their leading principal components."""
    (scaled, points), centres = project(weights, inputs), kernel_centres(weights)
    distances = points.square().sum(-1, keepdim=True) - 2 * points @ centres.T + centres.square().sum(1)
    dual_coef = weights["pulls"]  # their key in model files
    return from_logits(weights["offset"] + scaled @ weights["slopes"] + (-distances).exp() @ dual_coef)


def from_logits(logits: Tensor) -> Tensor:
    return (logits.sigmoid() - MARGIN) / (1 - 2 * MARGIN)


def project(weights: dict[str, Tensor], inputs: Tensor) -> tuple[Tensor, Tensor]:
    """The standardised inputs, and their principal components."""
    scaled = (inputs - weights["mean"]) * weights["gain"]
    return scaled, scaled @ weights["signs"] * weights["point_step"]


def kernel_centres(weights: dict[str, Tensor]) -> Tensor:
    """(pictures, components) the principal components of the training pictures."""
    return weights["centres"] * weights["centre_step"]
