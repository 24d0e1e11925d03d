"""CLIP's and SigLIP's matrix products in 8 bits, which x86 processors run twice as fast as in 16 or 32.

Weights have a scale for each output, and activations a scale and an offset for each token. First, SmoothQuant (Xiao et
al., 2023) rescales the channels, so that the few large ones do not use up the range.
"""

from functools import cached_property
from typing import Any

import torch
from safetensors import safe_open
from torch import Tensor, nn

from vimem.backbones.transformer import LAYERS, Block, Linear
from vimem.device import suits_int8
from vimem.packaged import CHECKPOINTS

# By BACKBONE.BLOCK.LAYER, (2, inputs): the mean and the range of each channel on photographs. Nothing is clipped to
# them, so other pictures cost only a little precision.
CHANNELS_FILE = CHECKPOINTS / "int8_channels.safetensors"
INT8_BACKBONES = ("clip", "siglip")  # DINOv2 loses too much on flat pictures


def takes_int8(backbone: str, device: torch.device) -> bool:
    return backbone in INT8_BACKBONES and suits_int8(device)


def to_int8(block: Block, backbone: str, number: int) -> None:
    with safe_open(CHANNELS_FILE, "pt") as channels:
        for layer in LAYERS:
            means, ranges = channels.get_tensor(f"{backbone}.{number}.{layer}").float()
            centred = layer != "fc2"  # whose inputs already share a floor
            setattr(block, layer, Int8Linear(getattr(block, layer), means, ranges, centred))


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
        # Unlike torch._int_mm, this is fast without AVX-512 too. It is far slower on signed activations.
        product = torch.ops.onednn.qlinear_pointwise(
            levels, 1.0, 0, self._packed, self._steps, self._zero_points, None, 1.0, 0, torch.float32, "none", [], ""
        )
        product.mul_(steps).addcmul_(least, self._sums).add_(self._bias)
        return product.resize_(*x.shape[:-1], len(self._steps))  # autograd would let no one write into a view

    @cached_property
    def transposed(self) -> "Int8Product":
        weight = (self._packed.to_dense() * self._steps).mul_(self._gain[:, None]).contiguous()  # (inputs, outputs)
        zeros = torch.zeros_like(self._steps)
        return Int8Product(weight, torch.zeros_like(self._gain), zeros, zeros, 1 + zeros)


class Int8Linear(nn.Module):
    def __init__(self, linear: Linear, means: Tensor, ranges: Tensor, centred: bool) -> None:
        """It uses up the weights of `linear`."""
        super().__init__()
        weight = linear.weight.detach().float()
        scales = (ranges / weight.square().sum(0).sqrt().clamp(min=1e-6)).sqrt()
        self.product = Int8Product(weight, linear.bias.detach().float(), means, means * centred, scales)

    def forward(self, x: Tensor) -> Tensor:
        return _StraightThrough.apply(x, self.product) if x.requires_grad else self.product(x)


class _StraightThrough(torch.autograd.Function):
    """The gradient of the layer as if it did no rounding."""

    @staticmethod
    def forward(context: Any, x: Tensor, product: Int8Product) -> Tensor:
        context.product = product
        return product(x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:  # type: ignore[override]
        return context.product.transposed(gradient), None
