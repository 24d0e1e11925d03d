"""Gaussian process regression with one RBF kernel per feature, or per part of one."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.model.architecture import Architecture
from vimem.model.inputs import Inputs

PRIOR_FEATURE = "frame_memorability"  # the prior mean is linear in this feature's mean over the frames


class GaussianProcess(nn.Module):
    """Holds the training rows, and for each variant and task what was learnt from them."""

    centres: Tensor
    centres_present: Tensor
    amplitudes: Tensor
    gammas: Tensor
    weights: Tensor
    slopes: Tensor
    offsets: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.kernels, centres = architecture.kernels, architecture.centres or 0
        self.widths = [columns.stop - columns.start for _, columns in self.kernels]
        models = (architecture.variants, architecture.tasks)
        self.register_buffer("centres", torch.zeros(centres, sum(self.widths), dtype=torch.half))
        self.register_buffer("centres_present", torch.zeros(centres, len(self.kernels), dtype=torch.bool))
        self.register_buffer("amplitudes", torch.zeros(*models, len(self.kernels)))
        self.register_buffer("gammas", torch.zeros(*models, len(self.kernels)))
        self.register_buffer("weights", torch.zeros(*models, centres))  # the dual coefficients
        self.register_buffer("slopes", torch.zeros(models))
        self.register_buffer("offsets", torch.zeros(models))

    def forward(self, points: Inputs, variants: Tensor) -> Tensor:
        """(B, D) vectors per feature and (B,) variant numbers -> (B, tasks) standardised scores."""
        scores = self.offsets[variants] + self.slopes[variants] * prior_scores(points)[:, None]
        vectors, present = self.split(points)
        dual_coef, gammas = self.weights[variants], self.gammas[variants]
        amplitudes = self.amplitudes[variants] * present[:, None]
        for number, (vector, centres) in enumerate(zip(vectors, self.centres.split(self.widths, 1), strict=True)):
            kernel = (-gammas[..., number, None] * distances(vector, centres.float())[:, None]).exp()
            scores = scores + amplitudes[..., number] * (kernel * dual_coef * self.centres_present[:, number]).sum(2)
        return scores

    def split(self, points: Inputs) -> tuple[list[Tensor], Tensor]:
        """Each kernel's (B, D) vectors, and (B, kernels) which of them each row has."""
        everywhere = self.centres_present.new_ones(len(points))
        present = torch.stack([points.present.get(name, everywhere) for name, _ in self.kernels], 1)
        return [points.values[name][:, columns] for name, columns in self.kernels], present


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
