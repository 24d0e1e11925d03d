"""Which frames are not footage, and for how long each frame stands."""

from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import encoded, views_of
from vimem.features.head import Head

SCREENING = "screening"
KINDS = ("pattern", "graphic", "blurred")  # test patterns and static; slates, titles, charts and screens; heavy blur


@dataclass(eq=False)
class Screening(Feature):
    name = SCREENING

    head: Head  # a logistic regression for each kind

    def __post_init__(self) -> None:
        self.backbones, self.samplings = self.head.backbones, views_of(*self.head.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        """(B, 10, 4) the probability of each kind, and then the frame's duration in seconds."""
        weights = self.head.on(batch.device)
        inputs = torch.cat([encoded(batch, self.backbones[0], part) for part in ("output", "pooled")], 2)
        probabilities = (inputs @ weights["slopes"] + weights["offsets"]).sigmoid()
        durations_s = torch.tensor(np.stack([window.durations_s for window in batch.windows])).to(probabilities)
        return torch.cat([probabilities, durations_s[..., None]], 2)
