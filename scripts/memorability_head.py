"""Fit the frame memorability head on labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vimem.cache import Cache
from vimem.device import choose_device
from vimem.errors import ClipError
from vimem.extraction.cached import extract
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import views_of
from vimem.features.frame_memorability import MARGIN, head_inputs, memorability
from vimem.features.head import Head
from vimem.model.kernel import distances
from vimem.model.kernel_fit import AmplitudePrior, Labels, search_settings

COMPONENTS = 256
ALL_MATTER = AmplitudePrior(0.7, 2.0, first=0.7)
CHANGE_NOISE = 0.5  # lower ignores more of what video does to a picture, at a small cost on photographs
GRID = list(product((0.8, 1.4), (0.6, 1.2), (0.3, 0.6)))  # the RBF's gamma, the linear kernel's weight, the penalty
# The widths of what the head reads, in order: the output, the pooled tokens, and the MLP activations: the CLS token's
# and the patches' peak.
BLOCKS = {"clip": (512, 4608, 12288, 12288), "siglip": (768, 2304, 12288, 12288), "dinov2": (384, 2304, 6144, 6144)}


@dataclass(eq=False)
class Views(Feature):
    """What the head reads of a photograph, in its two views."""

    name = "views"

    backbones: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        self.samplings = views_of(*self.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        return head_inputs(batch, self.backbones)[:, :2].half()


def encode(photographs: Sequence[Path], backbone: str) -> Tensor:
    """(N, 2, D), through the reader, the networks and the cache that prediction uses."""
    rows = {}
    for position, outcome in extract(photographs, {"views": Views((backbone,))}, choose_device(), Cache()):
        if isinstance(outcome, ClipError):
            raise ClipError(f"{photographs[position]}: {outcome}")
        rows[position] = torch.from_numpy(outcome.values["views"][0])
    return torch.stack([rows[position] for position in range(len(photographs))])


def fit(views: dict[str, Tensor], scores: np.ndarray, changes: Tensor) -> Head:
    """The scaling, the blocks' weights, the kernel and the penalty are all chosen on these photographs alone.

    `changes` is (N, D) changes of the inputs that should not move a score.
    """
    inputs = torch.cat(list(views.values()), 2).float().mean(1)
    logits = torch.logit(MARGIN + (1 - 2 * MARGIN) * torch.tensor(scores, dtype=torch.float32))
    mean, deviation = inputs.mean(0).half(), inputs.std(0).clamp(min=1e-3)
    inputs.sub_(mean).div_(deviation)
    emphasis = _emphasis(inputs, [width for name in views for width in BLOCKS[name]], logits)
    gain = (emphasis / deviation).half()
    scaled = inputs.mul_(gain * deviation)  # rows of length 1, on average
    # Taking each change as an observation of no difference shrinks the directions in which the changes lie.
    changes = changes * gain
    overlap = torch.linalg.solve(changes @ changes.T + CHANGE_NOISE * torch.eye(len(changes)), changes @ scaled.T)
    steady = torch.addmm(scaled, overlap.T, changes, alpha=-1)
    linear = steady @ scaled.T

    # The signs of the principal directions predict as well as the directions do, in a thirty-second of the space.
    torch.manual_seed(0)
    _, eigenvalues, eigenvectors = torch.svd_lowrank(linear, COMPONENTS + 64, niter=3)
    signs = steady.T @ eigenvectors[:, :COMPONENTS] > 0
    points = scaled @ (2.0 * signs - 1)
    step = (eigenvalues[:COMPONENTS].sum() / points.square().sum()).sqrt()
    centre_step = points.abs().amax(0) / 127
    centres = (points / centre_step).round()
    apart = distances(centres * centre_step * step, centres * centre_step * step) * COMPONENTS

    trials = []
    for gamma, weight, penalty in GRID:
        covariance = (-gamma * apart).exp() + weight * linear + penalty * torch.eye(len(scores))
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        dual_coef = precision @ (logits - logits.mean())
        error = float((dual_coef / precision.diag()).square().mean())  # leave-one-out
        trials.append((error, gamma, weight, dual_coef))
    _, gamma, weight, dual_coef = min(trials, key=lambda trial: trial[0])

    tensors = {"mean": mean, "gain": gain, "offset": logits.mean(), "slopes": (weight * (steady.T @ dual_coef)).half()}
    tensors |= {"point_step": step * gamma**0.5, "centre_step": centre_step * step * gamma**0.5}
    tensors |= {"centres": centres.to(torch.int8), "pulls": dual_coef}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return Head(tuple(views), arrays | {"signs": np.packbits(signs.numpy(), -1)})


def _emphasis(standard: Tensor, widths: list[int], logits: Tensor) -> Tensor:
    """(D,) weights that give each block the share of the distance that the marginal likelihood finds for it."""
    ones, target = torch.ones(len(logits)), (logits - logits.mean()) / logits.std()
    labels = Labels(target, None, ones, ones, torch.arange(len(logits)))
    present = torch.ones(len(logits), len(widths), dtype=torch.bool)
    settings = search_settings(list(standard.split(widths, 1)), present, 0 * ones, target, labels, ALL_MATTER)
    shares = settings.amplitudes * settings.gammas
    return (shares / shares.sum() / torch.tensor(widths)).sqrt().repeat_interleave(torch.tensor(widths))


def fit_and_score(
    views: dict[str, Tensor], scores: np.ndarray, changes: Tensor, training: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    head = fit({name: part[training] for name, part in views.items()}, scores[training], changes)
    inputs = torch.cat([part[held_out] for part in views.values()], 2).float()
    return memorability(head.on(inputs.device), inputs).mean(1).numpy()
