"""What every feature is."""

import ast
import inspect
import os
import re
from abc import ABC, abstractmethod
from dataclasses import fields, is_dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor

from vimem.features.batch import Batch
from vimem.features.cache import key_of
from vimem.features.vit import load_vit
from vimem.video.frames import READER_VERSION, Sampling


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
    def shelf(self) -> str:
        """Its folder in the cache, which changes with its code, its settings, its weights and the frames it reads."""
        code = _code_behind(Path(inspect.getfile(type(self))))
        settings = {key: value for key, value in self.settings().items() if key != "weights"}  # `digest` stands for it
        return f"{self.name}-{key_of(code, settings, READER_VERSION, os.environ.get('VIMEM_FLOAT32'))}"


@cache
def _code_behind(module: Path) -> str:
    """A key for a module's code, less comments, and for the feature modules that it imports, with their pins."""
    source = module.read_text(encoding="utf-8")
    imported = re.findall(r"from vimem\.features\.(\w+) import", source)
    return key_of(
        ast.dump(ast.parse(source)), [_code_behind(Path(__file__).with_name(f"{name}.py")) for name in imported]
    )
