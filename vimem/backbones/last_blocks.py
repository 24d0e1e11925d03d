"""The last blocks of a built-in vision transformer, as the part that is fine-tuned."""

import math
from copy import deepcopy

import torch
from torch import Tensor, nn

from vimem.backbones.transformer import normalised
from vimem.backbones.vit import Vit


class LastBlocks(nn.Module):
    """A copy of them, and a linear head on the CLS token and the mean patch token."""

    mean: Tensor
    gain: Tensor

    def __init__(self, vit: Vit, count: int, outputs: int) -> None:
        super().__init__()
        self.blocks, self.has_cls_token = deepcopy(vit.blocks[-count:]), vit.has_cls_token
        width, like = 2 * len(vit.norm_post.weight), vit.norm_post.weight
        self.register_buffer("mean", like.new_zeros(width))
        self.register_buffer("gain", like.new_ones(width))
        self.slopes, self.offsets = nn.Parameter(like.new_zeros(width, outputs)), nn.Parameter(like.new_zeros(outputs))

    def forward(self, tokens: Tensor) -> Tensor:
        """(..., tokens, width) -> (..., outputs)."""
        scores = ((self.embed(tokens.flatten(0, -3)) - self.mean) * self.gain) @ self.slopes + self.offsets
        return scores.float().unflatten(0, tokens.shape[:-2])

    def on_half(self, tokens: Tensor, view: int) -> Tensor:
        """The same from the patches on one colour of a chessboard, for half the cost. Each view has its own colour."""
        side = math.isqrt(tokens.shape[-2])
        colours = (torch.arange(side)[:, None] + torch.arange(side)).flatten() % 2
        kept = torch.cat([colours.new_ones(int(self.has_cls_token), dtype=torch.bool), colours == view])
        return self(tokens[..., kept.to(tokens.device), :])

    def embed(self, tokens: Tensor) -> Tensor:
        x, first_patch = tokens.half().float(), int(self.has_cls_token)  # rounded as in the cache
        for block in self.blocks[:-1]:
            x, _ = block(x)
        last, _ = self.blocks[-1](x, cls_only=self.has_cls_token)
        return torch.cat([normalised(last).mean(1), normalised(x[:, first_patch:]).mean(1)], 1)

    def merge(self, tensors: dict[str, Tensor]) -> None:
        """Take on a fitted head, and add each low-rank adapter, NAME.up @ NAME.down, to its layer's weights."""
        for name, own in self.state_dict().items():
            if name in tensors:
                own.copy_(tensors[name])
            elif f"{name}.up" in tensors:
                own.copy_(torch.addmm(own.float(), tensors[f"{name}.up"], tensors[f"{name}.down"]))
