"""The frozen vision transformers, run straight from their published tensors.

timm and transformers each take longer to import than these networks take to score 30 clips, and neither hands out
the neurons that the heads read. The tests hold the outputs to timm's.
"""

import threading
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.features.device import network_dtype
from vimem.features.vit_families import FAMILIES, read_weights

HEAD_WIDTH, DEPTH = 64, 12
MAP_LAYERS = (2, 5, 8, 10)  # counted from 0
MEAN_LAYERS = ((3, 4, 5), (6, 7, 8), (9, 10))
CLASS_LAYERS = (8, 9, 11)
LEAD_NEURON_LAYERS, PEAK_NEURON_LAYERS = (8, 9, 10, 11), (4, 6, 8, 10)
TRACE_LAYER = 6
NEURON_FLOOR = 0.3  # the square root of a neuron's activity is taken above this; SiLU's least value is -0.28


@dataclass(frozen=True)
class Encoding:
    core: Tensor  # (N, D) the output embedding, and the tokens of several layers, pooled
    neurons: Tensor  # (N, 8, 4 * width) activity inside the MLPs: the lead token's in 4 layers, then the peak in 4
    maps: Tensor  # (N, rows, columns, C) the patch tokens of MAP_LAYERS, normalised, in 16 bits
    traced: Tensor | None  # (N, tokens, width) TRACE_LAYER's output, where gradients were asked for


class Vit:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self.family, self.weights = FAMILIES[name], read_weights(name, device, dtype)
        self.has_class = "class" in self.weights
        moments = [self.family.pixel_mean, self.family.pixel_std]
        self.mean, self.std = 255 * torch.tensor(moments, dtype=torch.float32, device=device)

    def __call__(self, frames: Tensor, trace: bool = False) -> Encoding:
        """(N, 224, 224, 3) uint8 RGB."""
        size = self.weights["patch.weight"].shape[-1]
        patches = frames.unfold(1, size, size).unfold(2, size, size).contiguous()  # (N, rows, columns, 3, size, size)
        pixels = (patches.flatten(1, 2).flatten(3) - self.mean[:, None]).div_(self.std[:, None]).flatten(2)
        x = self._linear(pixels, "patch").float()
        if self.has_class:
            x = torch.cat([self.weights["class"].expand(len(x), 1, -1), x], 1)
        x = x + self.weights["position"]
        if "norm_pre.weight" in self.weights:
            x = self._norm(x, "norm_pre")

        first_patch, traced = int(self.has_class), None
        means, classes, maps, leads, peaks = {}, [], [], [], []
        for layer in range(DEPTH):
            x, neurons = self._block(x, layer)
            if trace and layer == TRACE_LAYER:
                x = traced = x.requires_grad_()
            tokens = F.layer_norm(x, x.shape[-1:])
            means[layer] = tokens[:, first_patch:].mean(1)
            if layer in CLASS_LAYERS and self.has_class:
                classes.append(tokens[:, 0].clone())
            if layer in MAP_LAYERS:
                maps.append(tokens[:, first_patch:].detach().half())
            if layer in LEAD_NEURON_LAYERS:
                leads.append(neurons[:, 0].float() if self.has_class else neurons.mean(1, dtype=torch.float32))
            if layer in PEAK_NEURON_LAYERS:
                peaks.append(neurons[:, first_patch:].amax(1).float())
        pooled = [torch.stack([means[layer] for layer in layers]).mean(0) for layers in MEAN_LAYERS]
        return Encoding(
            torch.cat([self._output(x), *classes, *pooled], 1),
            (torch.stack(leads + peaks, 1) + NEURON_FLOOR).sqrt(),
            torch.cat(maps, 2).unflatten(1, patches.shape[1:3]),
            traced,
        )

    def _block(self, x: Tensor, layer: int) -> tuple[Tensor, Tensor]:
        query, key, value = self._linear(self._norm(x, f"{layer}.norm_1"), f"{layer}.qkv").chunk(3, -1)
        if self.has_class and layer == DEPTH - 1:  # nothing reads the last layer's patches
            x, query = x[:, :1], query[:, :1]
        x = x + self._linear(_attend(query, key, value), f"{layer}.out")
        neurons = self.family.activation(self._linear(self._norm(x, f"{layer}.norm_2"), f"{layer}.fc1"))
        return x + self._linear(neurons, f"{layer}.fc2"), neurons

    def _output(self, x: Tensor) -> Tensor:
        x = self._norm(x, "norm_post")
        if self.has_class:
            return x[:, 0] @ self.weights["proj"] if "proj" in self.weights else x[:, 0]
        weights, biases = (self.weights[f"head.attention.in_proj_{part}"].chunk(3) for part in ("weight", "bias"))
        query, key, value = map(F.linear, (self.weights["head.probe"].expand(len(x), 1, -1), x, x), weights, biases)
        pooled = self._linear(_attend(query, key, value)[:, 0], "head.attention.out_proj")
        hidden = self.family.activation(self._linear(self._norm(pooled, "head.layernorm"), "head.fc1"))
        return pooled + self._linear(hidden, "head.fc2")

    def _linear(self, x: Tensor, name: str) -> Tensor:
        weight = self.weights[f"{name}.weight"].flatten(1)
        return F.linear(x.to(weight.dtype), weight, self.weights.get(f"{name}.bias"))

    def _norm(self, x: Tensor, name: str) -> Tensor:
        weight, bias = self.weights[f"{name}.weight"], self.weights[f"{name}.bias"]
        return F.layer_norm(x, x.shape[-1:], weight, bias, self.family.epsilon)


def _attend(query: Tensor, key: Tensor, value: Tensor) -> Tensor:
    heads = (part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for part in (query, key, value))
    return F.scaled_dot_product_attention(*heads).transpose(1, 2).flatten(2)


_loading, _loaded = threading.Lock(), cache(Vit)


def load_vit(name: str, device: torch.device) -> Vit:
    """One copy per process, whatever reads it."""
    with _loading:
        return _loaded(name, device, network_dtype(device))
