"""A fine-tuned backbone's score for ten evenly spaced frames, and the tokens from which it is trained."""

from dataclasses import dataclass
from functools import partial

import torch
from torch import Tensor

from vimem.backbones.int8 import takes_int8
from vimem.backbones.last_blocks import LastBlocks
from vimem.backbones.vit_configs import VITS
from vimem.device import network_dtype
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import encoded, views_of
from vimem.features.head import Head
from vimem.video.frames import Sampling

FINETUNE = "finetune"


@dataclass(eq=False)
class Tokens(Feature):
    """The input of the blocks that are fine-tuned. The blocks before them are frozen, so it is computed once."""

    name = "tokens"

    backbone: str
    blocks: int

    def __post_init__(self) -> None:
        if self.backbone not in VITS:
            raise VimemError(f"model.finetune.backbone={self.backbone}: it must be {' or '.join(VITS)}")
        if self.blocks > (depth := VITS[self.backbone].depth):
            raise VimemError(f"model.finetune.blocks={self.blocks}: {self.backbone} has {depth}")
        self.backbones, self.samplings, self.last_blocks = (self.backbone,), views_of(self.backbone), self.blocks

    def __call__(self, batch: Batch) -> Tensor:
        return encoded(batch, self.backbone, self.blocks).half()  # (B, 10, tokens, width)


@dataclass(eq=False)
class FineTuned(Feature):
    name = FINETUNE

    head: Head  # the adapters, and the linear head
    blocks: int
    half_tokens: bool = False

    def __post_init__(self) -> None:
        self.backbones, self.samplings = self.head.backbones, views_of(*self.head.backbones)
        self.last_blocks = self.blocks
        self._networks: dict[tuple[torch.device, bool], LastBlocks] = {}

    def prepare(self, device: torch.device, int8: bool = False) -> None:
        super().prepare(device, int8)
        if (device, int8) not in self._networks:
            fitted = {key: torch.tensor(array).float() for key, array in self.head.arrays.items()}
            name, tasks = self.backbones[0], len(fitted["offsets"])
            network = LastBlocks(
                name, self.blocks, tasks, network_dtype(device), fitted, int8 and takes_int8(name, device)
            )
            self._networks[device, int8] = network.requires_grad_(False).to(device)

    def __call__(self, batch: Batch) -> Tensor:
        """(B, 10, tasks), standardised."""
        views = [self._of_view(batch, one, n if self.half_tokens else None) for n, one in enumerate(self.samplings)]
        return torch.stack(views, 2).flatten(1, 2)

    def _of_view(self, batch: Batch, sampling: Sampling, half: int | None) -> Tensor:
        network = self._networks[batch.device, batch.shortcuts.int8]
        then = network if half is None else partial(network.on_half, view=half)
        return batch.encode(self.backbones[0], sampling, self.blocks, then)
