"""What every feature is."""

from abc import ABC, abstractmethod
from dataclasses import fields, is_dataclass
from functools import cached_property
from typing import Any, ClassVar

import torch
from torch import Tensor

from vimem.cache import Cache
from vimem.features.batch import Batch
from vimem.features.vit import load_vit
from vimem.video.frames import Sampling


class Feature(ABC):
    """Says which frames it needs, and turns a batch of them into an array per window."""

    name: ClassVar[str]
    samplings: tuple[Sampling, ...]
    backbones: tuple[str, ...] = ()  # the public networks that it runs
    version: ClassVar[int] = 1  # model files record it: raise it when the numbers change their meaning

    @abstractmethod
    def __call__(self, batch: Batch) -> Tensor:
        """(B, ...) in the type that the cache and the model hold."""

    def load(self, device: torch.device) -> None:
        """Bring in any weights. Called only when something is left to compute, while the first clips decode."""
        for name in self.backbones:
            load_vit(name, device)

    def settings(self) -> dict[str, Any]:
        """The arguments that build this feature again."""
        return {field.name: getattr(self, field.name) for field in fields(self)} if is_dataclass(self) else {}

    @cached_property
    def cache_key(self) -> str:
        """Changes with its code, its settings, its weights and the way in which frames are read."""
        settings = {key: value for key, value in self.settings().items() if key != "weights"}  # `digest` stands for it
        return Cache().namespace(self.name, type(self).__module__, type(self).__qualname__, settings)
