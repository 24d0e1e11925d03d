"""Fit the frame memorability head on labelled photographs."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from vimem.errors import ClipError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.cache import Cache
from vimem.features.device import choose_device
from vimem.features.extraction import extract
from vimem.features.frame_memorability import MARGIN, FrameMemorability, head_inputs, memorability
from vimem.features.head import Head
from vimem.model.kernel import distances

COMPONENTS = 256
GRID = list(product((0.8, 1.4), (0.6, 1.2), (0.3, 0.6)))  # the RBF's gamma, the linear kernel's weight, the penalty
NEURON_WIDTH = 8 * 3072


@dataclass(eq=False)
class Views(Feature):
    """What the head reads of a photograph, in its two views."""

    name = "views"
    samplings = FrameMemorability.samplings

    backbones: tuple[str, ...] = ()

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


def fit(views: dict[str, Tensor], scores: np.ndarray) -> Head:
    """Every choice, from the scaling to the penalty, is made on these photographs alone."""
    inputs = torch.cat(list(views.values()), 2).float().mean(1)
    # Each backbone counts equally: nearly half for its core, and the rest for its neurons.
    sizes = [size for part in views.values() for size in (part.shape[2] - NEURON_WIDTH, NEURON_WIDTH)]
    shares = torch.cat(
        [torch.full((size,), share / size) for size, share in zip(sizes, (0.45, 0.55) * len(views), strict=True)]
    )
    mean = inputs.mean(0).half()
    gain = ((shares / len(views)).sqrt() / inputs.std(0).clamp(min=1e-3)).half()
    scaled = inputs.sub_(mean).mul_(gain)  # rows of length 1, on average
    linear = scaled @ scaled.T

    # The signs of the principal directions predict as well as the directions do, in a thirty-second of the space.
    torch.manual_seed(0)
    _, eigenvalues, eigenvectors = torch.svd_lowrank(linear, COMPONENTS + 64, niter=3)
    signs = scaled.T @ eigenvectors[:, :COMPONENTS] > 0
    points = scaled @ (2.0 * signs - 1)
    step = (eigenvalues[:COMPONENTS].sum() / points.square().sum()).sqrt()
    centre_step = points.abs().amax(0) / 127
    centres = (points / centre_step).round()
    apart = distances(centres * centre_step * step, centres * centre_step * step) * COMPONENTS

    logits = torch.logit(MARGIN + (1 - 2 * MARGIN) * torch.tensor(scores, dtype=torch.float32))
    trials = []
    for gamma, weight, penalty in GRID:
        covariance = (-gamma * apart).exp() + weight * linear + penalty * torch.eye(len(scores))
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        pulls = precision @ (logits - logits.mean())
        trials.append((float((pulls / precision.diag()).square().mean()), gamma, weight, pulls))  # leave-one-out error
    _, gamma, weight, pulls = min(trials, key=lambda trial: trial[0])

    tensors = {"mean": mean, "gain": gain, "offset": logits.mean(), "slopes": (weight * scaled.T @ pulls).half()}
    tensors |= {"point_step": step * gamma**0.5, "centre_step": centre_step * step * gamma**0.5}
    tensors |= {"centres": centres.to(torch.int8), "pulls": pulls}
    arrays = {name: tensor.numpy() for name, tensor in tensors.items()}
    return Head(tuple(views), arrays | {"signs": np.packbits(signs.numpy(), -1)})


def fit_and_score(
    views: dict[str, Tensor], scores: np.ndarray, training: np.ndarray, held_out: np.ndarray
) -> np.ndarray:
    head = fit({name: part[training] for name, part in views.items()}, scores[training])
    inputs = torch.cat([part[held_out] for part in views.values()], 2).float()
    return memorability(head.on(inputs.device), inputs).mean(1).numpy()
