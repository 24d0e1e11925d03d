"""Recognise the pictures that a memorability head was fitted on, from the kernel centres that it keeps of them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import torch
import torch.nn.functional as F
from scipy.special import bdtrc
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import views_of
from vimem.features.frame_memorability import head_inputs, kernel_centres, project
from vimem.features.head import Head

NEIGHBOURS = 5
# Lowe's ratio test: a picture is much nearer to its own centre than to the next few. For each limit on that ratio,
# this is a bound on the share of other photographs that pass, measured by leaving each shipped centre out in turn.
CHANCE_RATES = {0.05: 0.0, 0.2: 0.004, 0.3: 0.008, 0.4: 0.02}
SIGNIFICANCE = 0.005


@dataclass(eq=False)
class HeadPoints(Feature):
    """Where a window lies among the head's centres. No model reads it."""

    name = "head_points"

    head: Head

    def __post_init__(self) -> None:
        self.backbones, self.samplings = self.head.backbones, views_of(*self.head.backbones)

    def __call__(self, batch: Batch) -> Tensor:
        return project(self.head.on(batch.device), head_inputs(batch, self.backbones))[1].mean(1)  # (B, components)


def seen_clips(head: Head, points: Sequence[np.ndarray]) -> np.ndarray:
    """The positions of the clips that show the head's training pictures, from each one's (W, D) `HeadPoints`.

    There are none unless more of its pictures match than chance would explain.
    """
    centres = kernel_centres(head.on(torch.device("cpu")))
    mean = centres.mean(0)
    directions = F.normalize(centres - mean).T
    windows = F.normalize(torch.from_numpy(np.concatenate(points)) - mean)
    nearest = [(part @ directions).topk(NEIGHBOURS) for part in windows.split(1024)]
    distances = 1 - torch.cat([part.values for part in nearest]).numpy()
    pictures = torch.cat([part.indices[:, 0] for part in nearest]).numpy()

    passes = {limit: distances[:, 0] < limit * distances[:, 1:].mean(1) for limit in CHANCE_RATES}
    matches = {limit: len(set(pictures[passed])) for limit, passed in passes.items()}  # copies are no more evidence
    if all(bdtrc(matches[limit] - 1, len(windows), rate) > SIGNIFICANCE for limit, rate in CHANCE_RATES.items()):
        return np.zeros(0, int)
    return np.unique(np.repeat(np.arange(len(points)), list(map(len, points)))[passes[max(passes)]])
