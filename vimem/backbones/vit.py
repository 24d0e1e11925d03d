"""The built-in vision transformers: CLIP, SigLIP and DINOv2."""

import math
from collections.abc import Callable, Collection
from concurrent.futures import ThreadPoolExecutor

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.backbones.base import Encoding, ImageBackbone
from vimem.backbones.int8 import to_int8
from vimem.backbones.published import weights_file
from vimem.backbones.transformer import Activation, Block, Linear, attend, normalised, read_state, silu
from vimem.backbones.vit_configs import VITS

LOADING_THREADS = 2
ACTIVATION_FLOOR = 0.3  # the square root of an MLP activation is taken above this; SiLU's least value is -0.28


class Vit(ImageBackbone):
    pixel_moments: Tensor

    def __init__(self, name: str, dtype: torch.dtype, int8: bool = False) -> None:
        super().__init__()
        self.config = config = VITS[name]
        state = read_state(weights_file(name), config.renames, dtype, part=r"\D")
        width, _, self.patch_px, _ = state["patch.weight"].shape
        state["patch.weight"] = state["patch.weight"].flatten(1)
        self.has_cls_token = config.has_cls_token
        if self.has_cls_token:
            state["position"] = _resized(state["position"].view(-1, width), config.picture.size[0] // self.patch_px)

        for key in state.keys() & {"cls_token", "position", "proj"}:
            self.register_parameter(key, nn.Parameter(state[key]))
        self.patch = Linear(3 * self.patch_px**2, width, bias="patch.bias" in state)
        self.norm_pre = nn.LayerNorm(width, config.epsilon) if "norm_pre.weight" in state else nn.Identity()
        self.norm_post = nn.LayerNorm(width, config.epsilon)
        self.head = None if self.has_cls_token else AttentionPooling(width, config.activation, config.epsilon)
        self.load_state_dict(state, assign=True)
        self.blocks = load_blocks(name, range(config.depth), dtype, int8)
        moments = torch.tensor([config.pixel_mean, config.pixel_std], dtype=torch.float32)
        self.register_buffer("pixel_moments", 255 * moments[..., None], persistent=False)

    def forward(self, frames: Tensor, last_blocks: Collection[int] = (), trace: bool = False) -> Encoding:
        size, (mean, std), layers = self.patch_px, self.pixel_moments, self.config.layers
        patches = frames.unfold(1, size, size).unfold(2, size, size).contiguous()  # (N, rows, columns, 3, size, size)
        x = self.patch((patches.flatten(1, 2).flatten(3) - mean).div_(std).flatten(2)).float()
        if self.has_cls_token:
            x = torch.cat([self.cls_token.expand(len(x), 1, -1), x], 1)  # type: ignore[operator]
        x = self.norm_pre(x + self.position)

        first_patch = int(self.has_cls_token)
        tokens: dict[int, Tensor] = {}
        means, cls_tokens, maps, cls_activations, peaks = {}, [], [], [], []
        for layer, block in enumerate(self.blocks):
            if (left := len(self.blocks) - layer) in (last_blocks or [layers.traced_blocks]):
                tokens[left] = x.requires_grad_() if trace and not tokens else x
            # Nothing reads the last layer's patches.
            x, activations = block(x, cls_only=self.has_cls_token and block is self.blocks[-1])
            normal = normalised(x)
            means[layer] = normal[:, first_patch:].mean(1)
            if layer in layers.cls_tokens and self.has_cls_token:
                cls_tokens.append(normal[:, 0].clone())
            if layer in layers.maps:
                maps.append(normal[:, first_patch:].detach().half())
            if layer in layers.cls_activations:
                cls_activations.append(activations[:, : first_patch or None].mean(1, dtype=torch.float32))
            if layer in layers.peak_activations:
                peaks.append(activations[:, first_patch:].amax(1).float())
        mean_tokens = [torch.stack([means[layer] for layer in group]).mean(0) for group in layers.mean_tokens]
        output = self.head(self.norm_post(x)) if self.head else self.norm_post(x[:, 0])
        return Encoding(
            output @ self.proj if hasattr(self, "proj") else output,
            torch.cat(cls_tokens + mean_tokens, 1),
            (torch.stack(cls_activations + peaks, 1) + ACTIVATION_FLOOR).sqrt(),
            torch.cat(maps, 2).unflatten(1, patches.shape[1:3]),
            tokens,
        )


def load_blocks(
    name: str, numbers: range, dtype: torch.dtype, int8: bool = False, adapt: Callable[[Block, int], None] | None = None
) -> nn.ModuleList:
    """Each is read, changed by `adapt` and converted by itself, so that the file's weights are never all in memory."""
    config, path = VITS[name], weights_file(name)

    def load(number: int) -> Block:
        state = read_state(path, config.renames, dtype, config.activation is silu, rf"{number}\.")
        state = {key.removeprefix(f"blocks.{number}."): tensor for key, tensor in state.items()}
        block = Block(len(state["out.weight"]), config.activation, config.epsilon)
        block.load_state_dict(state, assign=True)
        if adapt:
            adapt(block, numbers.index(number))
        if int8:
            to_int8(block, name, number)
        return block

    with ThreadPoolExecutor(LOADING_THREADS) as pool:
        return nn.ModuleList(pool.map(load, numbers))


class AttentionPooling(nn.Module):
    """SigLIP's output: a learned query attends to the patch tokens."""

    def __init__(self, width: int, activation: Activation, epsilon: float) -> None:
        super().__init__()
        self.activation, self.probe = activation, nn.Parameter(torch.empty(1, 1, width))
        self.qkv, self.out, self.layernorm = (
            Linear(width, 3 * width),
            Linear(width, width),
            nn.LayerNorm(width, epsilon),
        )
        self.fc1, self.fc2 = Linear(width, 4 * width), Linear(4 * width, width)

    def forward(self, x: Tensor) -> Tensor:
        inputs = (self.probe.expand(len(x), 1, -1), x, x)
        query, key, value = map(F.linear, inputs, self.qkv.weight.chunk(3), self.qkv.bias.chunk(3))
        pooled = self.out(attend(query, key, value)[:, 0])
        return pooled + self.fc2(self.activation(self.fc1(self.layernorm(pooled))))


def _resized(positions: Tensor, side: int) -> Tensor:
    """DINOv2 is published for a larger picture. (1 + patches, width), with the CLS token's first."""
    grid = positions[1:].T.unflatten(1, (math.isqrt(len(positions)), -1))
    return torch.cat([positions[:1], F.interpolate(grid[None], (side, side), mode="bicubic")[0].flatten(1).T])
