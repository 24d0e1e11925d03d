"""The baseline that every run stands beside. It is scikit-learn's RidgeCV, but quicker, and aware of groups."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.model.inputs import Inputs

PENALTIES = torch.logspace(-2, 4, 19)


@dataclass(frozen=True)
class Ridge:
    names: list[str]  # the features that it reads
    slopes: Tensor
    offset: Tensor
    error: float  # leave-one-group-out

    def predict(self, points: Inputs) -> Tensor:
        return side_by_side(points, self.names) @ self.slopes + self.offset


def fit_ridge(points: Inputs, labels: Tensor, groups: Tensor | None = None) -> Ridge:
    """Leave-one-group-out chooses the penalty, and whether to read all the scaled features or the best one."""
    choices = [list(points.values), *([name] for name in points.values)]
    members = [] if groups is None else _members(groups)
    return min((_fit(points, names, labels, members) for names in choices), key=lambda ridge: ridge.error)


def side_by_side(points: Inputs, names: list[str]) -> Tensor:
    """Each feature gets the same total variance, so that a wide one does not drown a narrow one."""
    parts = []
    for name in names:
        part = points.values[name] / points.values[name].shape[1] ** 0.5
        parts.append(part * points.present[name][:, None] if name in points.present else part)
    return torch.cat(parts, 1)


def _members(groups: Tensor) -> list[Tensor]:
    """(groups, size) row numbers, for each size of group above one."""
    _, inverse, counts = groups.unique(return_inverse=True, return_counts=True)
    rows = inverse.argsort(stable=True)
    sizes = counts[inverse[rows]]
    return [rows[sizes == size].view(-1, size) for size in counts[counts > 1].unique().tolist()]


def _fit(points: Inputs, names: list[str], labels: Tensor, members: list[Tensor]) -> Ridge:
    x = side_by_side(points, names)
    mean = x.mean(0)
    x, y = x - mean, labels - labels.mean()
    if len(x) < x.shape[1]:
        _, sizes, directions = torch.svd(x)
        variances = sizes.square()
    else:
        variances, directions = torch.linalg.eigh(x.T @ x)
    turned = x @ directions
    shrinks = 1 / (variances.clamp(min=0)[:, None] + PENALTIES.to(x.device))  # (directions, penalties)
    slopes = shrinks * (y @ turned)[:, None]
    residuals = y[:, None] - turned @ slopes
    held_out = residuals / (1 - 1 / len(x) - turned.square() @ shrinks)
    for rows in members:
        blocks, identity = turned[rows], torch.eye(rows.shape[1], device=x.device)
        for penalty, shrink in enumerate(shrinks.T):
            leverage = (blocks * shrink) @ blocks.mT + 1 / len(x)  # each group's block of the hat matrix
            held_out[rows, penalty] = torch.linalg.solve(identity - leverage, residuals[rows, penalty, None])[..., 0]
    errors = held_out.square().mean(0)
    best = directions @ slopes[:, errors.argmin()]
    return Ridge(names, best, labels.mean() - mean @ best, float(errors.min()))
