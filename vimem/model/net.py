"""ViMemNet: the paper's forked network, with a Gaussian process beside it."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.model.calibration import ends
from vimem.model.forks import ForkedNetwork
from vimem.model.inputs import Inputs
from vimem.model.kernel import GaussianProcess
from vimem.model.scaler import Scaler

SALIENCY_GRID = (6, 10)  # the Gaussian process sees the mean map at this size


@dataclass(frozen=True)
class Architecture:
    widths: dict[str, int]  # of each feature as a vector, before any PCA
    components: dict[str, int]  # for the features that go through PCA
    optional: list[str]  # inputs that a clip may lack
    words: int  # rows of the word table; row 0 is padding
    hidden: list[int] | None  # the forked network's widths, or None without it
    dropout: float
    centres: int | None  # the Gaussian process's rows, or None without it


class ViMemNet(nn.Module):
    """Each combination of optional inputs is a variant, with its own blend of the two paths and its own interval."""

    vectors: Tensor
    dense_shares: Tensor
    margins: Tensor
    label_scale: Tensor
    label_bounds: Tensor

    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        self.architecture = architecture
        variants, widths = 2 ** len(architecture.optional), architecture.widths | architecture.components
        self.scalers = nn.ModuleDict(
            {name: Scaler(width, architecture.components.get(name)) for name, width in architecture.widths.items()}
        )
        self.dense = ForkedNetwork(widths, architecture.hidden, architecture.dropout) if architecture.hidden else None
        self.kernel = None if architecture.centres is None else GaussianProcess(widths, architecture.centres, variants)
        self.register_buffer("vectors", torch.zeros(architecture.words, widths.get("captions", 0), dtype=torch.half))
        self.register_buffer("dense_shares", torch.full((variants,), float(self.kernel is None)))
        self.register_buffer("margins", torch.zeros(variants, 5))  # of the 90% interval; see calibration.py
        self.register_buffer("label_scale", torch.tensor([0.0, 1.0]))  # the labels' mean and standard deviation
        self.register_buffer("label_bounds", torch.tensor([-torch.inf, torch.inf]))

    def forward(self, inputs: Inputs) -> Tensor:
        """Raw features -> (N,) scores on the labels' scale."""
        return self.score_scaled(*self.scale(inputs))

    def interval(self, scores: Tensor, variants: Tensor) -> Tensor:
        """(N,) -> (N, 3): score, low, high."""
        return torch.stack([scores, *ends(scores, self.margins[variants])], 1).clamp(*self.label_bounds)

    def variants(self, inputs: Inputs) -> Tensor:
        """(N,) numbers whose bits say which optional inputs each row lacks."""
        numbers = torch.zeros(len(inputs), dtype=torch.long, device=self.margins.device)
        for bit, name in enumerate(self.architecture.optional):
            numbers += ~inputs.present[name] * 2**bit
        return numbers

    def as_vector(self, name: str, value: Tensor) -> Tensor:
        """(N, width). The two inputs that have forks of their own are pooled: to a coarse map, and to a mean word."""
        if name == "saliency":
            return F.adaptive_avg_pool2d(value.mean(1).float(), SALIENCY_GRID).flatten(1)
        if name == "captions":
            words = value.flatten(1)
            return F.embedding(words, self.vectors).sum(1, dtype=torch.float32) / (words > 0).sum(1, True).clamp(min=1)
        return value

    def scale(self, inputs: Inputs) -> tuple[Inputs, Inputs]:
        """What the Gaussian process reads, and what the forked network reads."""
        points = {name: scaler(self.as_vector(name, inputs.values[name])) for name, scaler in self.scalers.items()}
        unpooled = {name: inputs.values[name] for name in ("saliency", "captions") if name in points}
        return Inputs(points, inputs.present), Inputs(points | unpooled, inputs.present)

    def score_scaled(self, points: Inputs, forked: Inputs) -> Tensor:
        variants = self.variants(points)
        shares = self.dense_shares[variants]
        scores = torch.zeros_like(shares)
        if self.kernel is not None:
            scores = scores + (1 - shares) * self.kernel(points, variants)
        if self.dense is not None and shares.any():
            scores = scores + shares * self.dense.in_parts(forked, self.vectors)
        mean, deviation = self.label_scale
        return (mean + deviation * scores).clamp(*self.label_bounds)
