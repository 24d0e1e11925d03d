"""Learning-rate schedules that PyTorch lacks."""

import math

from torch.optim import Optimizer
from torch.optim.lr_scheduler import LambdaLR


def warmup_cosine(optimiser: Optimizer, total_steps: int, warmup: float = 0.2) -> LambdaLR:
    """The learning rate rises for a share of the steps, and then falls to nothing."""

    def factor(step: int) -> float:
        done = (step + 0.5) / total_steps
        return done / warmup if done < warmup else math.cos(math.pi / 2 * (done - warmup) / (1 - warmup)) ** 2

    return LambdaLR(optimiser, factor)
