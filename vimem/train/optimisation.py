"""The loss, the optimiser and the scheduler that a config names."""

from collections.abc import Callable, Iterable
from inspect import isbuiltin, signature
from typing import Any

import torch
from hydra._internal.utils import _locate as locate
from hydra.utils import instantiate
from torch import Tensor
from torch.optim import Optimizer
from torch.optim.lr_scheduler import ReduceLROnPlateau

from vimem.errors import VimemError

OPTIMISERS = {"sgd": torch.optim.SGD, "adamw": torch.optim.AdamW}

Loss = Callable[[Tensor, Tensor], Tensor]


def build_loss(settings: dict[str, Any]) -> Loss:
    """A class is built from the settings, and a function is called with them."""
    target = locate(settings["_target_"])
    unreduced = {"reduction": "none"} if _takes(target, "reduction") else {}  # so it can be weighted
    return instantiate(unreduced | settings, _partial_=not isinstance(target, type), _convert_="all")


def weighted_loss(loss: Loss, scores: Tensor, targets: Tensor, weights: Tensor) -> Tensor:
    """Of (B,) or (B, tasks) standardised scores. `loss` gets one task at a time, and gives one value or one per row."""
    total = scores.new_zeros(())
    tasks = list(zip(*(part.reshape(len(scores), -1).T for part in (scores, targets, weights)), strict=True))
    for task_scores, task_targets, task_weights in tasks:
        value = loss(task_scores, task_targets)
        if not isinstance(value, Tensor) or value.shape not in ((), task_scores.shape):
            shown = f"the shape {tuple(value.shape)}" if isinstance(value, Tensor) else type(value).__name__
            raise VimemError(f"model.loss gave {shown}; it must give a tensor of one number, or of one for each clip")
        total = total + ((task_weights * value).mean() if value.ndim else value)
    return total / len(tasks)


def build_optimiser(settings: dict[str, Any], parameters: Iterable[Tensor], fused: bool = False) -> Optimizer:
    """A `_target_` takes the place of the `name`."""
    arguments = {key: value for key, value in settings.items() if key != "name"}
    if "_target_" in settings:
        return instantiate(arguments, _partial_=True, _convert_="all")(parameters)
    return OPTIMISERS[settings["name"]](parameters, fused=fused, **arguments)


def build_scheduler(settings: dict[str, Any], optimiser: Optimizer, total_steps: int, monitor: str) -> dict[str, Any]:
    """In Lightning's form. One that takes `total_steps` is given them, and steps with each batch and not each epoch."""
    by_step = _takes(locate(settings["_target_"]), "total_steps")
    arguments = ({"total_steps": total_steps} if by_step else {}) | settings
    interval = arguments.pop("interval", "step" if by_step else "epoch")
    scheduler = instantiate(arguments, _partial_=True, _convert_="all")(optimiser)
    plateau = {"monitor": monitor, "strict": False} if isinstance(scheduler, ReduceLROnPlateau) else {}
    return {"scheduler": scheduler, "interval": interval} | plateau


def _takes(target: Callable[..., Any], argument: str) -> bool:
    return not isbuiltin(target) and argument in signature(target).parameters
