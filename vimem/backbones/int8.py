"""CLIP's and SigLIP's matrix products in 8 bits, which x86 processors run twice as fast as in 16 or 32.

Weights have a scale for each output, and activations a scale and an offset for each token. First, SmoothQuant (Xiao et
al., 2023) rescales the channels, so that the few large ones do not use up the range.
"""

from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from functools import cached_property
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from vimem.backbones.transformer import Linear
from vimem.device import suits_int8
from vimem.packaged import CHECKPOINTS

# By BACKBONE.BLOCK.LAYER, (2, inputs): the mean and the range of each channel on photographs. Nothing is clipped to
# them, so other pictures cost only a little precision.
CHANNELS_FILE = CHECKPOINTS / "int8_channels.safetensors"
INT8_BACKBONES = ("clip", "siglip")  # DINOv2 loses too much on flat pictures
LOADING_THREADS = 4

Network = TypeVar("Network", bound=nn.Module)


def takes_int8(backbone: str, device: torch.device) -> bool:
    return backbone in INT8_BACKBONES and suits_int8(device)


def in_int8(network: Network, backbone: str, first_block: int = 0) -> Network:
    """A copy of a backbone or of its last blocks, which shares all their tensors."""
    channels = load_file(CHANNELS_FILE)

    def converted(name: str, linear: Linear) -> tuple[int, nn.Module]:
        _, block, layer = name.split(".")
        means, ranges = channels[f"{backbone}.{first_block + int(block)}.{layer}"].float()
        return id(linear), Int8Linear(linear, means, ranges, centred=layer != "fc2")  # whose inputs share a floor

    with ThreadPoolExecutor(LOADING_THREADS) as pool:
        linears = block_linears(network)
        replacements = dict(pool.map(converted, linears, linears.values()))
    return deepcopy(network, memo={id(tensor): tensor for tensor in network.parameters()} | replacements)


def block_linears(network: nn.Module) -> dict[str, Linear]:
    return {
        name: module
        for name, module in network.named_modules()
        if name.startswith("blocks.") and isinstance(module, Linear)
    }


class Int8Product:
    """x @ weight.T + bias, where the product is of (x - centres) / scales and weight * scales, each in 8 bits."""

    def __init__(self, weight: Tensor, bias: Tensor, means: Tensor, centres: Tensor, scales: Tensor) -> None:
        """`weight` is (outputs, inputs), and is overwritten. Rounding it leaves the output for `means` as it was."""
        self._gain, self._shift, at_means = 1 / scales, -centres / scales, torch.addmv(bias, weight, means)
        self._steps = torch.maximum(weight.mul_(scales).amax(1), -weight.amin(1)).clamp(min=1e-12) / 127
        levels = weight.mul_(1 / self._steps[:, None]).round_()
        self._sums = levels.sum(1) * self._steps
        self._bias = at_means - levels @ ((means - centres) / scales) * self._steps
        self._packed = torch.ops.onednn.qlinear_prepack(levels.to(torch.int8), None)
        self._zero_points = torch.zeros(len(weight), dtype=torch.long)

    def __call__(self, x: Tensor) -> Tensor:
        tokens = torch.addcmul(self._shift, x, self._gain).flatten(0, -2).contiguous()
        least = tokens.amin(1, keepdim=True)
        steps = tokens.sub_(least).amax(1, keepdim=True).clamp_(min=1e-30) / 255
        levels = tokens.mul_(1 / steps).round_().short().byte()  # five times as fast as in one step
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._steps, self._zero_points, None, 1.0, 0, torch.float32, "none", [], ""
        )
        product.mul_(steps).addcmul_(least, self._sums).add_(self._bias)
        return product.resize_(*x.shape[:-1], len(self._steps))  # autograd would let no one write into a view


class Int8Linear(nn.Module):
    def __init__(self, linear: Linear, means: Tensor, ranges: Tensor, centred: bool) -> None:
        super().__init__()
        self._weight = linear.weight.detach()
        weight = self._weight.to(torch.float32, copy=True)
        scales = (ranges / weight.square().sum(0).sqrt().clamp(min=1e-6)).sqrt()
        self.product = Int8Product(weight, linear.bias.float(), means, means * centred, scales)

    @cached_property
    def transposed(self) -> Int8Product:
        weight = self._weight.T.to(torch.float32, copy=True, memory_format=torch.contiguous_format)
        zeros = weight.new_zeros(weight.shape[1])
        return Int8Product(weight, weight.new_zeros(len(weight)), zeros, zeros, 1 + zeros)

    def forward(self, x: Tensor) -> Tensor:
        return _StraightThrough.apply(x, self) if x.requires_grad else self.product(x)


class _StraightThrough(torch.autograd.Function):
    """The gradient of the layer as if it did no rounding."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: Int8Linear) -> Tensor:
        context.layer = layer
        return layer.product(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return context.layer.transposed(gradient), None
