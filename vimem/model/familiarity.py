"""How far a clip lies from those that a model learnt from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

NEIGHBOURS = 10
MOST_REFERENCES, MOST_QUERIES, ROWS_AT_ONCE = 4096, 3000, 100
FAMILIAR_SHARE = 0.995  # of clips like the training ones
INTERVAL_WIDENING = 1.2  # of the errors, where a model that learnt from MemCat scores LNSIM; see `make accuracy`


@dataclass(frozen=True, eq=False)
class Familiarity:
    feature: str  # in whose raw values the distances are taken
    references: np.ndarray  # (rows, D) int8 directions of the training windows
    limit: float  # the distance beyond which a window is unfamiliar

    def distances(self, values: Tensor) -> Tensor:
        """(N, T, D) or (N, D) -> (N, T) or (N, 1) the mean cosine distance to the nearest training windows."""
        directions = self._directions.to(values.device)
        return torch.cat([_distances(steps, directions) for steps in _steps(values).split(ROWS_AT_ONCE)])

    @cached_property
    def _directions(self) -> Tensor:
        return F.normalize(torch.tensor(self.references).float())


def fit_familiarity(feature: str, values: Tensor, groups: Tensor) -> Familiarity:
    """The limit comes from the training windows' own distances, each without its group."""
    order = torch.randperm(len(values), generator=torch.Generator().manual_seed(0))
    kept, queries = order[:MOST_REFERENCES], order[:MOST_QUERIES]
    means = F.normalize(_steps(values[kept]), dim=2).mean(1)
    references = (127 * means / means.abs().amax(1, keepdim=True).clamp(min=1e-9)).round().to(torch.int8)
    parts = [(_steps(values[rows]), groups[rows, None, None] == groups[kept]) for rows in queries.split(ROWS_AT_ONCE)]
    directions = F.normalize(references.float())
    own = torch.cat([_distances(steps, directions, hidden).mean(1) for steps, hidden in parts]).numpy()
    # Weibull's positions are the chance that one more clip falls below each of these.
    return Familiarity(feature, references.numpy(), float(np.quantile(own, FAMILIAR_SHARE, method="weibull")))


def _steps(values: Tensor) -> Tensor:
    return values.float().reshape(len(values), -1, values.shape[-1])


def _distances(steps: Tensor, directions: Tensor, hidden: Tensor | None = None) -> Tensor:
    cosines = F.normalize(steps, dim=2) @ directions.T
    cosines = cosines if hidden is None else cosines.masked_fill(hidden, -1)
    return 1 - cosines.topk(min(NEIGHBOURS, max(1, len(directions) // 10))).values.mean(2)
