"""The baseline that every run stands beside. It is scikit-learn's RidgeCV, ten times as quick and on any device."""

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
    error: float  # leave-one-out

    def predict(self, points: Inputs) -> Tensor:
        return side_by_side(points, self.names) @ self.slopes + self.offset


def fit_ridge(points: Inputs, labels: Tensor) -> Ridge:
    """Leave-one-out chooses the penalty, and whether to read all the scaled features or the best one."""
    choices = [list(points.values), *([name] for name in points.values)]
    return min((_fit(points, names, labels) for names in choices), key=lambda ridge: ridge.error)


def side_by_side(points: Inputs, names: list[str]) -> Tensor:
    """Each feature gets the same total variance, so that a wide one does not drown a narrow one."""
    parts = []
    for name in names:
        part = points.values[name] / points.values[name].shape[1] ** 0.5
        parts.append(part * points.present[name][:, None] if name in points.present else part)
    return torch.cat(parts, 1)


def _fit(points: Inputs, names: list[str], labels: Tensor) -> Ridge:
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
    errors = ((y[:, None] - turned @ slopes) / (1 - 1 / len(x) - turned.square() @ shrinks)).square().mean(0)
    best = directions @ slopes[:, errors.argmin()]
    return Ridge(names, best, labels.mean() - mean @ best, float(errors.min()))
