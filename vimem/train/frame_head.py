"""Fit the head of a model of frames: kernel ridge regression on many layers of frozen backbones."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vimem.cache import Cache
from vimem.device import choose_device
from vimem.errors import ClipError
from vimem.extraction.cached import extract
from vimem.features.frame_memorability import MARGIN, HeadInputs, from_logits, memorability
from vimem.features.head import Head
from vimem.model.kernel import distances
from vimem.model.kernel_fit import AmplitudePrior, Labels, errors_without_own_group, search_settings

MOST_ROWS = 8192  # the solve is exact, and cubic in them
COMPONENTS = 256
ALL_MATTER = AmplitudePrior(0.7, 2.0, first=0.7)
CHANGE_NOISE = 0.5  # lower ignores more of what video does to a picture, at a small cost on photographs
GRID = list(product((0.8, 1.4), (0.6, 1.2), (0.3, 0.6)))  # the RBF's gamma, the linear kernel's weight, the penalty
# The widths of what the head reads, in order: the output, the pooled tokens, and the MLP activations: the CLS token's
# and the patches' peak.
BLOCKS = {"clip": (512, 4608, 12288, 12288), "siglip": (768, 2304, 12288, 12288), "dinov2": (384, 2304, 6144, 6144)}


def read_head_inputs(pictures: Sequence[Path], backbone: str, skip_faults: bool = False) -> Tensor:
    """(N, 2, D), through the reader, the networks and the cache that prediction uses."""
    rows = {}
    for position, outcome in extract(pictures, {"views": HeadInputs(backbone)}, choose_device(), Cache()):
        if not isinstance(outcome, ClipError):
            rows[position] = torch.from_numpy(outcome.values["views"][0])
        elif not skip_faults:
            raise ClipError(f"{pictures[position]}: {outcome}")
    return torch.stack([rows[position] for position in sorted(rows)])


def fit_and_score(
    views: dict[str, Tensor], scores: Tensor, groups: Tensor, changes: Tensor | None, rows: np.ndarray
) -> tuple[Head, Tensor]:
    """The head of the training `rows`, and (N, 2) every row's score in each view. None is from its own label."""
    head, left_out = _fit({name: part[rows] for name, part in views.items()}, scores[rows], groups[rows], changes)
    by_view, weights = torch.zeros(len(scores), 2), head.on(scores.device)
    for others in torch.from_numpy(np.setdiff1d(np.arange(len(scores)), rows)).split(256):
        by_view[others] = memorability(weights, torch.cat([part[others] for part in views.values()], 2).float())
    by_view[rows] = left_out[:, None]
    return head, by_view


def _fit(views: dict[str, Tensor], scores: Tensor, groups: Tensor, changes: Tensor | None) -> tuple[Head, Tensor]:
    """The scaling, the blocks' weights, the kernel and the penalty are all chosen on these rows alone.

    `changes` is (N, D) changes of the inputs that should not move a score.
    """
    inputs = torch.cat([part.mean(1, dtype=torch.float32) for part in views.values()], 1)
    logits, components = torch.logit(MARGIN + (1 - 2 * MARGIN) * scores), min(COMPONENTS, (len(scores) - 1) // 8 * 8)
    mean, deviation = inputs.mean(0).half(), inputs.std(0).clamp(min=1e-3)
    inputs.sub_(mean).div_(deviation)
    emphasis = _emphasis(inputs, [width for name in views for width in BLOCKS[name]], logits)
    gain = (emphasis / deviation).half()
    scaled = inputs.mul_(gain * deviation)  # rows of length 1, on average
    # Taking each change as an observation of no difference shrinks the directions in which the changes lie.
    changes = scaled[:0] if changes is None else changes * gain
    overlap = torch.linalg.solve(changes @ changes.T + CHANGE_NOISE * torch.eye(len(changes)), changes @ scaled.T)
    steady = torch.addmm(scaled, overlap.T, changes, alpha=-1)
    linear = steady @ scaled.T

    # The signs of the principal directions predict as well as the directions do, in a thirty-second of the space.
    torch.manual_seed(0)
    _, eigenvalues, eigenvectors = torch.svd_lowrank(linear, min(components + 64, len(linear)), niter=3)
    signs = steady.T @ eigenvectors[:, :components] > 0
    points = scaled @ (2.0 * signs - 1)
    step = (eigenvalues[:components].sum() / points.square().sum()).sqrt()
    centre_step = points.abs().amax(0) / 127
    centres = (points / centre_step).round()
    apart = distances(centres * centre_step * step, centres * centre_step * step) * components

    trials = []
    for gamma, weight, penalty in GRID:
        covariance = (-gamma * apart).exp() + weight * linear + penalty * torch.eye(len(scores))
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        dual_coef = precision @ (logits - logits.mean())
        errors = errors_without_own_group(precision, dual_coef[:, None], groups)[:, 0]
        trials.append((float(errors.square().mean()), gamma, weight, dual_coef, errors))
    _, gamma, weight, dual_coef, errors = min(trials, key=lambda trial: trial[0])

    tensors = {"mean": mean, "gain": gain, "offset": logits.mean(), "slopes": (weight * (steady.T @ dual_coef)).half()}
    tensors |= {"point_step": step * gamma**0.5, "centre_step": centre_step * step * gamma**0.5}
    tensors |= {"centres": centres.to(torch.int8), "pulls": dual_coef}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return Head(tuple(views), arrays | {"signs": np.packbits(signs.numpy(), -1)}), from_logits(logits - errors)


def _emphasis(standard: Tensor, widths: list[int], logits: Tensor) -> Tensor:
    """(D,) weights that give each block the share of the distance that the marginal likelihood finds for it."""
    ones, target = torch.ones(len(logits)), (logits - logits.mean()) / logits.std()
    labels = Labels(target, None, ones, ones, torch.arange(len(logits)))
    present = torch.ones(len(logits), len(widths), dtype=torch.bool)
    settings = search_settings(list(standard.split(widths, 1)), present, 0 * ones, target, labels, ALL_MATTER)
    shares = settings.amplitudes * settings.gammas
    return (shares / shares.sum() / torch.tensor(widths)).sqrt().repeat_interleave(torch.tensor(widths))
