"""The kernel path: Gaussian process regression with one RBF kernel per feature."""

import torch
from torch import Tensor, nn

from vimem.model.inputs import Inputs

START = "frame_memorability"  # the shipped model's opinion, from which the path sets out


class KernelPath(nn.Module):
    """Holds the training rows, and for each combination of optional inputs what was learnt from them."""

    centres: Tensor
    centres_present: Tensor
    amplitudes: Tensor
    gammas: Tensor
    weights: Tensor
    slopes: Tensor
    offsets: Tensor

    def __init__(self, widths: dict[str, int], centres: int, variants: int) -> None:
        super().__init__()
        self.widths = widths
        self.register_buffer("centres", torch.zeros(centres, sum(widths.values()), dtype=torch.half))
        self.register_buffer("centres_present", torch.zeros(centres, len(widths), dtype=torch.bool))
        self.register_buffer("amplitudes", torch.zeros(variants, len(widths)))
        self.register_buffer("gammas", torch.zeros(variants, len(widths)))
        self.register_buffer("weights", torch.zeros(variants, centres))
        self.register_buffer("slopes", torch.zeros(variants))
        self.register_buffer("offsets", torch.zeros(variants))

    def forward(self, points: Inputs, variants: Tensor) -> Tensor:
        """(B, D) vectors per feature and (B,) variant numbers -> (B,) standardised scores."""
        scores = self.offsets[variants] + self.slopes[variants] * starting_point(points)
        weights, all_centres = self.weights[variants], self.centres.split(list(self.widths.values()), 1)
        for column, (name, centres) in enumerate(zip(self.widths, all_centres, strict=True)):
            closeness = (-self.gammas[variants, column, None] * distances(points.values[name], centres.float())).exp()
            pull = (closeness * weights * self.centres_present[:, column]).sum(1)
            scores = scores + self.amplitudes[variants, column] * pull
        return scores


def distances(a: Tensor, b: Tensor) -> Tensor:
    """(A, D) and (B, D) -> (A, B) squared distances per dimension: about 2 between standardised rows."""
    lengths = a.square().sum(1, keepdim=True) + b.square().sum(1)
    return lengths.addmm_(a, b.T, alpha=-2).div_(a.shape[1])


def starting_point(points: Inputs) -> Tensor:
    if START in points.values:
        return points.values[START].mean(1)
    return next(iter(points.values.values())).new_zeros(len(points))
