"""Put features on a common scale."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.model.architecture import UNPOOLED, Architecture
from vimem.model.inputs import Inputs

SALIENCY_GRID = (6, 10)  # the Gaussian process sees the mean map at this size
ROWS_AT_ONCE = 1024
LIMIT_SD = 6.0  # a bin that is nearly always empty must not swamp the rest when it is not


class Scaler(nn.Module):
    """Standardises a feature, and may then project it on its principal components, as fitted on the training clips."""

    mean: Tensor
    gain: Tensor
    components: Tensor
    component_gain: Tensor

    def __init__(self, width: int, components: int | None) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(width))
        self.register_buffer("gain", torch.ones(width))
        self.register_buffer("components", torch.zeros(width, components or 0, dtype=torch.half))
        self.register_buffer("component_gain", torch.ones(()))

    def fit(self, values: Tensor) -> None:
        values = values.flatten(0, -2).to(torch.float32, copy=True)
        self.mean.copy_(values.mean(0))
        deviation = values.sub_(self.mean).norm(dim=0) / len(values) ** 0.5
        # What never varied in training says nothing about the score, however it varies later.
        self.gain.copy_(torch.where(deviation > 1e-5 * self.mean.abs(), 1 / deviation, 0))
        if count := self.components.shape[1]:
            standard = values.mul_(self.gain).clamp_(-LIMIT_SD, LIMIT_SD)
            _, sizes, directions = torch.svd_lowrank(standard, min(count + 16, *standard.shape), niter=1)
            self.components.copy_(directions[:, :count])
            self.component_gain.copy_((sizes[:count].square().mean() / len(values)).clamp(min=1e-6).rsqrt())

    def forward(self, values: Tensor) -> Tensor:
        """(..., width) -> (..., width or components), with a mean variance of 1."""
        standard = (values - self.mean).mul_(self.gain).clamp_(-LIMIT_SD, LIMIT_SD)
        return standard @ self.components.float() * self.component_gain if self.components.numel() else standard


class Scalers(nn.ModuleDict):
    def __init__(self, architecture: Architecture) -> None:
        components = architecture.components
        super().__init__({name: Scaler(width, components.get(name)) for name, width in architecture.widths.items()})

    def forward(self, inputs: Inputs, device: torch.device | None = None) -> Inputs:
        """Saliency maps and words stay as they are: their scalers are for their `pooled` forms.

        Inputs that lie elsewhere than the scalers' `device` visit it a part at a time.
        """
        values = dict(inputs.values)
        for name in self.keys() - UNPOOLED:
            parts = values[name].split(ROWS_AT_ONCE)
            values[name] = torch.cat([self[name](part.to(device)).to(part.device) for part in parts])
        return Inputs(values, inputs.present)


def pooled(name: str, value: Tensor, vectors: Tensor) -> Tensor:
    """Saliency as one coarse map, and captions as their mean word vector."""
    if name == "saliency":
        return F.adaptive_avg_pool2d(value.mean(1).float(), SALIENCY_GRID).flatten(1)
    if name == "captions":
        words = value.flatten(1)
        return F.embedding(words, vectors).sum(1, dtype=torch.float32) / (words > 0).sum(1, True).clamp(min=1)
    return value
