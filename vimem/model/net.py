"""ViMemNet: a neural network, with a Gaussian process beside it."""

import math

import torch
from torch import Tensor, nn

from vimem.features.finetune import FINETUNE
from vimem.model.architecture import COSINES, UNPOOLED, Architecture
from vimem.model.calibration import ends
from vimem.model.forks import ForkedNetwork
from vimem.model.inputs import Inputs
from vimem.model.kernel import GaussianProcess
from vimem.model.scaler import Scalers, pooled


class ViMemNet(nn.Module):
    """Each task and variant has its own blend of the two, and its own interval."""

    vectors: Tensor
    dense_shares: Tensor
    margins: Tensor
    label_scale: Tensor
    label_bounds: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        tasks, variants, widths = architecture.tasks, architecture.variants, architecture.scaled_widths
        self.scalers = Scalers(architecture)
        self.dense = ForkedNetwork(architecture) if architecture.hidden else None
        self.kernel = None if architecture.centres is None else GaussianProcess(architecture)
        self.register_buffer("vectors", torch.zeros(architecture.words, widths.get("captions", 0), dtype=torch.half))
        self.register_buffer("dense_shares", torch.full((variants, tasks), float(self.has_network)))
        self.register_buffer("margins", torch.zeros(variants, tasks, 5))  # of the 90% interval; see calibration.py
        # (2, tasks): the labels' mean and standard deviation; and the least and the most that a score may be
        self.register_buffer("label_scale", torch.tensor([[0.0], [1.0]]).repeat(1, tasks))
        self.register_buffer("label_bounds", torch.tensor([[-torch.inf], [torch.inf]]).repeat(1, tasks))

    @property
    def has_network(self) -> bool:
        return bool(self.architecture.hidden) or self.architecture.finetuned

    def forward(self, inputs: Inputs) -> Tensor:
        """Raw features -> (N, tasks) scores on the labels' scale."""
        return self.score(self.scalers(inputs))

    def score(self, scaled: Inputs) -> Tensor:
        variants = self.variants(scaled)
        shares = self.dense_shares[variants]
        scores = torch.zeros_like(shares)
        if self.kernel is not None:
            with torch.autocast(shares.device.type, enabled=False):  # its sums cancel too much for 16 bits
                scores = scores + (1 - shares) * self.kernel(self.points(scaled), variants)
        if shares.any():
            scores = scores + shares * self.network(scaled)
        mean, deviation = self.label_scale
        return (mean + deviation * scores).clamp(*self.label_bounds)

    def network(self, scaled: Inputs) -> Tensor:
        """(N, tasks) the neural network's own standardised scores."""
        return scaled.values[FINETUNE].mean(1) if self.dense is None else self.dense.in_parts(scaled, self.vectors)

    def points(self, scaled: Inputs) -> Inputs:
        """Each feature as an (N, D) vector, for the Gaussian process and the baseline."""
        values = {name: scaled.values[name] for name in self.architecture.widths}
        for name in values.keys() & UNPOOLED:
            values[name] = self.scalers[name](pooled(name, values[name], self.vectors))
        for name in self.architecture.steps:
            values[name] = cosine_transform(values[name])
        return Inputs(values, scaled.present)

    def interval(self, scores: Tensor, variants: Tensor, widening: Tensor | float = 1.0) -> Tensor:
        """(N, tasks) -> (N, 3, tasks): score, low, high."""
        low, high = (scores + widening * (end - scores) for end in ends(scores, self.margins[variants]))
        return torch.stack([scores, low, high], 1).clamp(*self.label_bounds)

    def variants(self, inputs: Inputs) -> Tensor:
        """(N,) numbers whose bits say which optional inputs each row lacks."""
        numbers = torch.zeros(len(inputs), dtype=torch.long, device=self.margins.device)
        for bit, names in enumerate(self.architecture.optional):
            numbers += ~torch.stack([inputs.present[name] for name in names]).any(0) * 2**bit
        return numbers


def cosine_transform(sequences: Tensor) -> Tensor:
    """(N, T, D) -> (N, 3 D): the mean, the beginning against the end, and both of those against the middle."""
    steps, orders = sequences.shape[1], torch.arange(COSINES).to(sequences)[:, None]
    basis = (math.pi * orders * (torch.arange(steps).to(sequences) + 0.5) / steps).cos() * (1 + (orders > 0)) ** 0.5
    return (basis.to(sequences) @ sequences / steps).flatten(1)
