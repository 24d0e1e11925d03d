"""Fit the Gaussian process: its hyperparameters by marginal likelihood, then its dual coefficients exactly."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from torch import Tensor

from vimem.model.inputs import Inputs
from vimem.model.kernel import GaussianProcess, distances, prior_scores

SEARCH_ROWS, SEARCH_BLOCKS, SEARCH_STEPS = 1000, 3, 48
EXACT_ROWS = 8192  # a solve is cubic in its rows, so larger sets are solved in parts and averaged
PRIOR_SLOPE, PRIOR_SLOPE_VARIANCE = 0.5, 0.1  # of the labels on the prior scores


@dataclass(frozen=True)
class Labels:
    """A row per window, standardised."""

    score: Tensor  # (N,)
    helper: Tensor | None  # (N,) another task's labels for the same rows
    responses: Tensor  # (N,) people behind each label, relative to the usual number
    windows: Tensor  # (N,) how many windows of this one's length its clip would hold, all of which share its label
    group: Tensor  # (N,) rows of one group are held out together
    helper_share: float = 0.5  # what the other task's labels are expected to be worth

    def __getitem__(self, rows: Tensor | np.ndarray) -> "Labels":
        return self._map(lambda part: part[rows])

    def to(self, device: torch.device) -> "Labels":
        return self._map(lambda part: part.to(device))

    def _map(self, change: Callable[[Tensor], Any]) -> "Labels":
        return replace(self, **{name: change(part) for name, part in vars(self).items() if isinstance(part, Tensor)})

    @property
    def weights(self) -> Tensor:
        """In a loss: as if half of a label's error came from its few responses. A video's windows share its weight."""
        return 2 / (1 + 1 / self.responses) / self.windows

    @property
    def target(self) -> Tensor:
        return self.score if self.helper is None else self.score.lerp(self.helper, self.helper_share)


@dataclass(frozen=True)
class Settings:
    amplitudes: Tensor  # (features,)
    gammas: Tensor  # (features,)
    variances: Tensor  # (3,) of a label's noise: its own, from few responses, and shared with its group


@dataclass(frozen=True)
class AmplitudePrior:
    """A log-normal prior on each kernel's amplitude. `usual` and `first` are shared out among the features."""

    usual: float
    log_deviation: float
    first: float  # where the search starts


FEW_MATTER = AmplitudePrior(0.1, 3.0, first=0.45)  # but each starts large enough to be noticed


def fit_kernel(gp: GaussianProcess, variant: int, task: int, points: Inputs, labels: Labels) -> Tensor:
    """Fill in one variant of one task's model, and return (N,) predictions for each row made without its group."""
    points = Inputs({name: value.half().float() for name, value in points.values.items()}, points.present)
    vectors, present = gp.split(points)
    gp.centres.copy_(torch.cat(vectors, 1))
    gp.centres_present |= present

    prior_score = prior_scores(points)
    targets = torch.stack([labels.score] if labels.helper is None else [labels.score, labels.helper], 1)
    residuals = targets - PRIOR_SLOPE * prior_score[:, None]  # (N, tasks)
    settings = search_settings(
        vectors, present, prior_score, labels.target - PRIOR_SLOPE * prior_score, labels, FEW_MATTER
    )

    weights, held_out = torch.zeros_like(targets), torch.zeros_like(targets)
    parts = _blocks(labels.group, EXACT_ROWS)
    for rows in parts:
        covariance = _linear_covariance(prior_score[rows])
        for vector, available, amplitude, gamma in zip(
            vectors, present[rows].T, settings.amplitudes, settings.gammas, strict=True
        ):
            if available.any():
                kernel = distances(vector[rows], vector[rows]).mul_(-gamma).exp_()
                masked = kernel if available.all() else kernel.mul_(available)
                covariance.addcmul_(masked, amplitude * available[:, None])
        _add_noise(covariance, settings.variances, labels[rows])
        precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
        solved = precision @ residuals[rows]
        weights[rows] = solved / len(parts)
        held_out[rows] = targets[rows] - errors_without_own_group(precision, solved, labels.group[rows])

    mix = _best_mix(held_out, labels)
    model, dual_coef = (variant, task), weights @ mix
    gp.amplitudes[model], gp.gammas[model] = settings.amplitudes * present.any(0), settings.gammas
    gp.weights[model], gp.offsets[model] = dual_coef, dual_coef.sum()
    gp.slopes[model] = PRIOR_SLOPE * mix.sum() + PRIOR_SLOPE_VARIANCE * prior_score @ dual_coef
    return held_out @ mix


def search_settings(
    vectors: list[Tensor], present: Tensor, prior_score: Tensor, target: Tensor, labels: Labels, prior: AmplitudePrior
) -> Settings:
    """Maximise the marginal likelihood on a few blocks of rows. A feature that explains nothing loses its amplitude."""
    blocks = []
    for rows in _blocks(labels.group, SEARCH_ROWS)[:SEARCH_BLOCKS]:
        squared = torch.stack([distances(vector[rows], vector[rows]) for vector in vectors])  # (features, n, n)
        available = present[rows].T
        blocks.append((rows, squared, None if available.all() else available[:, :, None] & available[:, None, :]))

    count = len(vectors)
    usual = torch.tensor([prior.usual / count] * count + [0.4] * count + [0.2, 0.15, 0.02], device=target.device).log()
    prior_sd = torch.tensor([prior.log_deviation] * count + [0.7] * count + [1.0, 1.0, 1.5], device=target.device)
    logs = usual.clone()
    logs[:count] += math.log(prior.first / prior.usual)
    optimiser = torch.optim.Adam([logs], lr=0.25, betas=(0.7, 0.9))
    for step in range(SEARCH_STEPS):
        rows, squared, both_available = blocks[step % len(blocks)]
        gradient = likelihood_gradient(logs, squared, both_available, prior_score[rows], target[rows], labels[rows])
        logs.grad = gradient + (logs - usual) / prior_sd**2 / len(blocks)
        optimiser.param_groups[0]["lr"] = 0.25 * math.cos(math.pi / 2 * step / SEARCH_STEPS)
        optimiser.step()
    return Settings(*logs.exp().split([count, count, 3]))


def likelihood_gradient(
    logs: Tensor, squared: Tensor, both_available: Tensor | None, prior_score: Tensor, target: Tensor, labels: Labels
) -> Tensor:
    """Of the negative log marginal likelihood, in the logarithms of the `Settings`. `squared` is (kernels, n, n)."""
    amplitudes, gammas, variances = logs.exp().split([len(squared), len(squared), 3])
    kernels = (squared * -gammas[:, None, None]).exp_().mul_(amplitudes[:, None, None])
    if both_available is not None:
        kernels *= both_available
    covariance = _linear_covariance(prior_score) + kernels.sum(0)
    _add_noise(covariance, variances, labels)
    precision = torch.cholesky_inverse(torch.linalg.cholesky(covariance))
    solved = precision @ target
    gradient = (precision - solved.outer(solved)) / 2  # in the covariance; the chain rule gives the rest
    by_amplitude = kernels.flatten(1) @ gradient.flatten()
    by_gamma = -gammas * (kernels.mul_(squared).flatten(1) @ gradient.flatten())
    (own, from_few, shared), diagonal = _noise_shapes(labels), gradient.diag()
    by_variance = variances * torch.stack([diagonal @ own, diagonal @ from_few, (gradient * shared).sum()])
    return torch.cat([by_amplitude, by_gamma, by_variance])


def _blocks(groups: Tensor, most_rows: int) -> tuple[Tensor, ...]:
    """Row numbers in random blocks of about equal size, with each group's rows side by side."""
    shuffled = torch.randperm(int(groups.max()) + 1, generator=torch.Generator().manual_seed(0)).to(groups.device)
    return shuffled[groups].argsort(stable=True).chunk(math.ceil(len(groups) / most_rows))


def _linear_covariance(prior_score: Tensor) -> Tensor:
    return prior_score.outer(PRIOR_SLOPE_VARIANCE * prior_score).add_(1)  # a free offset and a free slope


def _noise_shapes(labels: Labels) -> tuple[Tensor, Tensor, Tensor]:
    # Each of a long video's windows counts for its share of the one label.
    return labels.windows, labels.windows / labels.responses, labels.group[:, None] == labels.group


def _add_noise(covariance: Tensor, variances: Tensor, labels: Labels) -> None:
    own, from_few, shared = _noise_shapes(labels)
    covariance.add_(shared, alpha=float(variances[2]))
    covariance.diagonal().add_(variances[0] * own + variances[1] * from_few + 1e-3)


def errors_without_own_group(precision: Tensor, solved: Tensor, groups: Tensor) -> Tensor:
    """Leave-one-group-out errors in closed form (Rasmussen and Williams, 2006, section 5.4.2, by blocks)."""
    errors = solved / precision.diag()[:, None]
    numbers, sizes = groups.unique(return_counts=True)
    for number in numbers[sizes > 1]:
        rows = (groups == number).nonzero()[:, 0]
        errors[rows] = torch.linalg.solve(precision[rows[:, None], rows], solved[rows])
    return errors


def _best_mix(held_out: Tensor, labels: Labels) -> Tensor:
    """(tasks,) how much of each task's fit to use, judged by held-out predictions of this task's labels."""
    score = labels.score
    if labels.helper is None:
        return score.new_ones(1)
    # Least squares, drawn a little toward the expected shares, since the two columns are much alike.
    penalty, expected = 2.0, score.new_tensor([1 - labels.helper_share, labels.helper_share])
    gram = held_out.T @ held_out + penalty * torch.eye(2, device=score.device)
    return torch.linalg.solve(gram, held_out.T @ score + penalty * expected)
