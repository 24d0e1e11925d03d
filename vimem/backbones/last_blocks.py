"""The last blocks of a built-in vision transformer, as the part that is fine-tuned."""

import math

import torch
from torch import Tensor, nn

from vimem.backbones.transformer import Block, normalised
from vimem.backbones.vit import load_blocks
from vimem.backbones.vit_configs import VITS


class LastBlocks(nn.Module):
    """The blocks, and a linear head on the CLS token and the mean patch token."""

    mean: Tensor
    gain: Tensor

    def __init__(
        self,
        backbone: str,
        count: int,
        outputs: int,
        dtype: torch.dtype,
        fitted: dict[str, Tensor] | None = None,
        int8: bool = False,
    ) -> None:
        """`fitted` holds a head to take on, and low-rank adapters: NAME.up @ NAME.down is added to the weight NAME."""
        super().__init__()
        config, tensors = VITS[backbone], fitted or {}

        def adapt(block: Block, number: int) -> None:
            for name, own in block.state_dict(prefix=f"blocks.{number}.").items():
                if f"{name}.up" in tensors:
                    own.copy_(torch.addmm(own.float(), tensors[f"{name}.up"], tensors[f"{name}.down"]))

        self.blocks = load_blocks(backbone, range(config.depth - count, config.depth), dtype, int8, adapt)
        self.has_cls_token, like = config.has_cls_token, self.get_parameter("blocks.0.norm_1.weight")
        width = 2 * len(like)
        self.register_buffer("mean", like.new_zeros(width))
        self.register_buffer("gain", like.new_ones(width))
        self.slopes, self.offsets = nn.Parameter(like.new_zeros(width, outputs)), nn.Parameter(like.new_zeros(outputs))
        self.load_state_dict({name: one for name, one in tensors.items() if "." not in name}, strict=False)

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
