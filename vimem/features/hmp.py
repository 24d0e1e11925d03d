"""The histogram of motion patterns (Almeida, Leite and Torres, 2011)."""

from functools import cache
from itertools import product

import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import Sampling

TEMPORAL_PATTERNS = 81
BINS = 75 * TEMPORAL_PATTERNS

# Eight moments, each with its previous and next frame. `optical_flow` reads the same frames.
MOTION = Sampling(tuple((index + 0.5) / 8 for index in range(8)), (176, 320), run=3, grey=True)


class Hmp(Feature):
    name = "hmp"
    samplings = (MOTION,)

    def __call__(self, batch: Batch) -> Tensor:
        luma = batch.pixels(MOTION)[..., 0].unflatten(1, (-1, 3))
        # The square root keeps a few very common patterns from deciding every principal component.
        return motion_patterns(luma).sqrt().half()


def motion_patterns(luma: Tensor) -> Tensor:
    """(B, moments, 3, H, W) previous, current and next frames -> (B, 6075) shares of the blocks that count."""
    means = F.avg_pool2d(luma.flatten(0, 1).float(), 8).round()  # whole grey levels, so that codec noise makes ties
    blocks = means.unfold(2, 2, 2).unfold(3, 2, 2).flatten(4).flatten(2, 3)  # (B * moments, 3, macroblocks, 4)
    previous, current, following = blocks.unbind(1)

    ranks = (current[..., :, None] > current[..., None, :]).sum(-1)
    spatial = _spatial_patterns().to(luma.device)[ranks.unbind(-1)]
    temporal_ranks = (current > previous).long() + (current > following)
    temporal = (temporal_ranks * 3 ** torch.arange(4, device=luma.device)).sum(-1)
    counted = (blocks != current[:, None, :, :1]).any(3).any(1)  # not both flat and unchanged

    bins = (TEMPORAL_PATTERNS * spatial + temporal).reshape(len(luma), -1)
    counts = means.new_zeros(len(luma), BINS).scatter_add_(1, bins, counted.reshape(len(luma), -1).float())
    return F.normalize(counts, p=1, dim=1)


@cache
def _spatial_patterns() -> Tensor:
    """(4, 4, 4, 4): from how many of the four means each one exceeds, to that ordering's number among the 75."""
    orderings = {tuple(sum(a > b for b in means) for a in means) for means in product(range(4), repeat=4)}
    table = torch.zeros(4, 4, 4, 4, dtype=torch.long)
    for number, ranks in enumerate(sorted(orderings)):
        table[ranks] = number
    return table
