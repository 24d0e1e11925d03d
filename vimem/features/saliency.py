"""Where people will look: DeepGaze II's recipe (Kümmerer et al., 2017) on a frozen backbone."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.head import Head
from vimem.video.frames import KEY, Sampling

FRAMES = Sampling(KEY, (224, 224))
MAP_SIZE = (68, 120)


@dataclass(eq=False)
class Saliency(Feature):
    name = "saliency"
    samplings = (FRAMES,)

    head: Head

    def __post_init__(self) -> None:
        self.backbones = self.head.backbones

    def __call__(self, batch: Batch) -> Tensor:
        """(B, 3, 68, 120) density relative to an even one, so that 1 is ordinary."""
        return (self.density(batch, FRAMES) * (MAP_SIZE[0] * MAP_SIZE[1])).half()

    def density(self, batch: Batch, sampling: Sampling) -> Tensor:
        """(B, T, 68, 120) maps that sum to 1."""
        maps = {name: batch.encode(name, sampling, "maps").flatten(0, 1) for name in self.backbones}
        return log_density(self.head.on(batch.device), maps).exp().unflatten(0, (len(batch.windows), -1))


def log_density(weights: dict[str, Tensor], maps: dict[str, Tensor]) -> Tensor:
    """Each backbone's (N, rows, columns, C) tokens -> (N, 68, 120) log probability of a fixation."""
    logits = _smoothed(weights["centre_bias"], torch.full_like(weights["log_blur"], 0.08))
    for name, tokens in maps.items():
        hidden = F.gelu(F.linear(tokens.float(), weights[f"{name}.hidden"], weights[f"{name}.hidden_bias"]))
        # A token knows where in its patch things lie, so it is read out as a small grid and not as one value.
        cells = F.linear(hidden, weights[f"{name}.readout"]).permute(0, 3, 1, 2)
        logits = logits + _smoothed(
            F.pixel_shuffle(cells, round(cells.shape[1] ** 0.5))[:, 0], weights["log_blur"].exp()
        )
    return logits.flatten(1).log_softmax(1).unflatten(1, MAP_SIZE)


def _smoothed(grid: Tensor, sigmas: Tensor) -> Tensor:
    """Blur (..., rows, columns) and resample it to MAP_SIZE. `sigmas` are shares of the height and of the width."""

    def gaussian(outputs: int, inputs: int, sigma: Tensor) -> Tensor:
        to, start = ((torch.arange(count, device=grid.device).float() + 0.5) / count for count in (outputs, inputs))
        return (-0.5 * ((to[:, None] - start) / sigma).square()).clamp(min=-40).softmax(1)

    down, across = map(gaussian, MAP_SIZE, grid.shape[-2:], sigmas)
    return down @ grid @ across.T
