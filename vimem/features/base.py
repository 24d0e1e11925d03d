"""What every feature is."""

from abc import ABC, abstractmethod
from dataclasses import fields, is_dataclass
from functools import cached_property
from inspect import signature
from typing import Any, ClassVar, Self

import torch
from torch import Tensor

from vimem.backbones.registry import load_backbone
from vimem.cache import Cache
from vimem.cache.keys import plugin_key
from vimem.features.batch import Batch
from vimem.video.frames import Sampling

PLUGINS: dict[str, type["Feature"]] = {}  # the features that were defined outside vimem, by name


class Feature(ABC):
    """Says which frames it needs, and turns a batch of them into an array per window.

    Saved models must keep their scores, so a released feature's numbers never change. A new definition is a new
    feature, or a new setting whose default gives the old numbers.
    """

    name: ClassVar[str]
    samplings: tuple[Sampling, ...] = ()
    backbones: tuple[str, ...] = ()  # the image backbones that it reads with `Batch.encode`
    last_blocks: int | None = None  # it reads their tokens at the input of this many last blocks
    needs_sound: ClassVar[bool] = False  # then a window that has none gets a row of zeros, and lacks the feature
    groups: tuple[int, ...] = ()  # the columns at which it is split, for a kernel on each part
    plugin_key: ClassVar[str | None] = ""  # stands for a plugin's code, or is None if that is in no file

    _arguments: tuple[tuple[Any, ...], dict[str, Any]]

    def __new__(cls, *args: Any, **kwargs: Any) -> Self:
        feature = super().__new__(cls)
        vars(feature)["_arguments"] = args, kwargs  # which are the settings of a class that is no dataclass
        return feature

    def __init_subclass__(cls) -> None:
        if not cls.__module__.startswith("vimem."):
            cls.plugin_key = plugin_key(cls.__module__)  # now, as the file may be edited while the class lives on
            if "name" in vars(cls):
                PLUGINS[cls.name] = cls

    @property
    def of_pictures(self) -> bool:
        """Whether it describes each frame by itself, so that a frame can be given a score of its own."""
        return bool(self.samplings) and not self.needs_sound and all(one.run == 1 for one in self.samplings)

    @abstractmethod
    def __call__(self, batch: Batch) -> Tensor:
        """(B, D), or (B, T, D) for a sequence in time, in the type that the cache and the model hold."""

    def load(self, device: torch.device) -> None:  # noqa: B027 (most features have none)
        """Bring in its own weights. Called only when something is left to compute, while the first clips decode."""

    def prepare(self, device: torch.device, int8: bool = False) -> None:
        """Bring in its backbones, in the precision that its batches will ask for, and its own weights."""
        for name in self.backbones:
            load_backbone(name, device, int8=int8)
        self.load(device)

    def settings(self) -> dict[str, Any]:
        """The arguments that build this feature again."""
        if is_dataclass(self):
            return {field.name: getattr(self, field.name) for field in fields(self) if field.init}
        args, kwargs = self._arguments
        return dict(zip(signature(self.__init__).parameters, args, strict=False)) | kwargs  # type: ignore[misc]

    @cached_property
    def cache_key(self) -> str | None:
        """Changes with its code, its settings, its weights and the way in which frames are read. None is not cached."""
        kind, settings = type(self), self.settings()
        if self.plugin_key is None:
            return None
        if "digest" in settings:  # which stands for the weights, wherever they lie
            settings.pop("weights", None)
        module = "vimem.features.catalogue" if self.plugin_key else kind.__module__  # a plugin may use any feature
        return Cache().namespace(self.name, module, kind.__qualname__, self.plugin_key, settings)
