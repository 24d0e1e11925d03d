"""Put a feature on a common scale."""

import torch
from torch import Tensor, nn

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
        values = values.to(torch.float32, copy=True)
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
        """(N, width) -> (N, width or components), with a mean variance of 1."""
        standard = (values - self.mean).mul_(self.gain).clamp_(-LIMIT_SD, LIMIT_SD)
        return standard @ self.components.float() * self.component_gain if self.components.numel() else standard
