"""Gaussian process regression with one RBF kernel per feature."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.model.inputs import Inputs

PRIOR_FEATURE = "frame_memorability"  # the prior mean is linear in this feature's mean over the frames


class GaussianProcess(nn.Module):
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
        scores = self.offsets[variants] + self.slopes[variants] * prior_scores(points)
        weights, all_centres = self.weights[variants], self.centres.split(list(self.widths.values()), 1)
        for column, (name, centres) in enumerate(zip(self.widths, all_centres, strict=True)):
            kernel = (-self.gammas[variants, column, None] * distances(points.values[name], centres.float())).exp()
            expansion = (kernel * weights * self.centres_present[:, column]).sum(1)
            scores = scores + self.amplitudes[variants, column] * expansion
        return scores


def distances(a: Tensor, b: Tensor) -> Tensor:
    """(A, D) and (B, D) -> (A, B) squared distances per dimension: about 2 between standardised rows."""
    lengths = a.square().sum(1, keepdim=True) + b.square().sum(1)
    return lengths.addmm_(a, b.T, alpha=-2).div_(a.shape[1])


def prior_scores(points: Inputs) -> Tensor:
    if PRIOR_FEATURE in points.values:
        return points.values[PRIOR_FEATURE].mean(1)
    return next(iter(points.values.values())).new_zeros(len(points))


def preserve_mean(components: Tensor) -> Tensor:
    """Reflect (D, K) principal axes so that a point's mean over them follows its mean over the D inputs.

    `prior_scores` reads that mean. A Householder reflection changes no distance, so the kernel is as it was.
    """
    axes = components.float()
    normal = F.normalize(F.normalize(axes.sum(0), dim=0) - axes.shape[1] ** -0.5, dim=0)
    return axes - 2 * (axes @ normal).outer(normal)
