"""The frozen vision transformers, run straight from their published tensors.

timm and transformers each take longer to import than these networks take to score 30 clips, and neither hands out
the neurons that the heads read. The tests hold the outputs to timm's.
"""

import re
import threading
from dataclasses import dataclass
from functools import cache

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from vimem.features.backbones import weights_file
from vimem.features.device import network_dtype

HEAD_WIDTH, DEPTH = 64, 12
MAP_LAYERS = (2, 5, 8, 10)  # counted from 0
MEAN_LAYERS = ((3, 4, 5), (6, 7, 8), (9, 10))
CLASS_LAYERS = (8, 9, 11)
LEAD_NEURON_LAYERS, PEAK_NEURON_LAYERS = (8, 9, 10, 11), (4, 6, 8, 10)
TRACE_LAYER = 6
# CLIP's activation, x * sigmoid(1.702 x), is one SiLU between weights that are scaled by this and by its inverse.
QUICK_GELU = 1.702
NEURON_FLOOR = 0.3  # the square root of a neuron's activity is taken above this; SiLU's least value is -0.28


@dataclass(frozen=True)
class Family:
    renames: dict[str, str]  # from the publisher's tensor names to ours; only names that match the first are read
    pixel_mean: tuple[float, float, float]
    pixel_std: tuple[float, float, float]
    epsilon: float


FAMILIES = {
    "clip": Family(
        {
            r"^visual\.(transformer\.resblocks\.)?": "",
            "conv1": "patch",
            "positional_embedding": "position",
            r"ln_": "norm_",
            r"attn\.in_proj_": "qkv.",
            r"attn\.out_proj": "out",
            r"mlp\.c_fc": "fc1",
            r"mlp\.c_proj": "fc2",
        },
        (0.48145466, 0.4578275, 0.40821073),
        (0.26862954, 0.26130258, 0.27577711),
        1e-5,
    ),
    "siglip": Family(
        {
            r"^vision_model\.(encoder\.layers\.|embeddings\.)?": "",
            "patch_embedding": "patch",
            r"position_embedding\.weight": "position",
            "post_layernorm": "norm_post",
            "layer_norm": "norm_",
            r"self_attn\.(\w+)_proj": r"\1",
            r"mlp\.": "",
        },
        (0.5, 0.5, 0.5),
        (0.5, 0.5, 0.5),
        1e-6,
    ),
}


@dataclass(frozen=True)
class Encoding:
    core: Tensor  # (N, D) the output embedding, and the tokens of several layers, pooled
    neurons: Tensor  # (N, 8, 3072) activity inside the MLPs: the lead token's in 4 layers, then the peak in 4
    maps: Tensor  # (N, rows, columns, C) the patch tokens of MAP_LAYERS, normalised, in 16 bits
    traced: Tensor | None  # (N, tokens, width) TRACE_LAYER's output, where gradients were asked for


class Vit:
    def __init__(self, name: str, device: torch.device, dtype: torch.dtype) -> None:
        self.family, self.is_clip = FAMILIES[name], name == "clip"
        self.weights: dict[str, Tensor] = {}
        with safe_open(weights_file(name), "pt") as file:
            for published in filter(re.compile(next(iter(self.family.renames))).match, file.keys()):
                key = published
                for pattern, replacement in self.family.renames.items():
                    key = re.sub(pattern, replacement, key)
                tensor = file.get_tensor(published).to(device)
                if self.is_clip and re.search(r"fc1|fc2\.weight", key):
                    tensor = tensor * (QUICK_GELU if "fc1" in key else 1 / QUICK_GELU)
                is_product = re.match(r"\d+\.(?!norm)|patch", key)  # sums and norms stay in 32 bits
                self.weights[key] = tensor.to(dtype if is_product else torch.float32, copy=True)
        for key in [key for key in self.weights if ".q." in key]:
            parts = [self.weights.pop(key.replace(".q.", f".{part}.")) for part in "qkv"]
            self.weights[key.replace(".q.", ".qkv.")] = torch.cat(parts)
        self.mean, self.std = 255 * torch.tensor([self.family.pixel_mean, self.family.pixel_std], device=device)

    def __call__(self, frames: Tensor, trace: bool = False) -> Encoding:
        """(N, 224, 224, 3) uint8 RGB."""
        size = self.weights["patch.weight"].shape[-1]
        patches = frames.unfold(1, size, size).unfold(2, size, size).contiguous()  # (N, rows, columns, 3, size, size)
        pixels = (patches.flatten(1, 2).flatten(3) - self.mean[:, None]).div_(self.std[:, None]).flatten(2)
        x = self._linear(pixels, "patch").float()
        if self.is_clip:
            x = torch.cat([self.weights["class_embedding"].expand(len(x), 1, -1), x], 1)
            x = self._norm(x + self.weights["position"], "norm_pre")
        else:
            x = x + self.weights["position"]

        first_patch, traced = int(self.is_clip), None
        means, classes, maps, leads, peaks = {}, [], [], [], []
        for layer in range(DEPTH):
            x, neurons = self._block(x, layer)
            if trace and layer == TRACE_LAYER:
                x = traced = x.requires_grad_()
            tokens = F.layer_norm(x, x.shape[-1:])
            means[layer] = tokens[:, first_patch:].mean(1)
            if layer in CLASS_LAYERS and self.is_clip:
                classes.append(tokens[:, 0].clone())
            if layer in MAP_LAYERS:
                maps.append(tokens[:, first_patch:].detach().half())
            if layer in LEAD_NEURON_LAYERS:
                leads.append(neurons[:, 0].float() if self.is_clip else neurons.mean(1, dtype=torch.float32))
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
        if self.is_clip and layer == DEPTH - 1:  # nothing reads the last layer's patches
            x, query = x[:, :1], query[:, :1]
        x = x + self._linear(_attend(query, key, value), f"{layer}.out")
        hidden = self._linear(self._norm(x, f"{layer}.norm_2"), f"{layer}.fc1")
        neurons = F.silu(hidden, inplace=True) if self.is_clip else F.gelu(hidden, approximate="tanh")
        return x + self._linear(neurons, f"{layer}.fc2"), neurons

    def _output(self, x: Tensor) -> Tensor:
        x = self._norm(x, "norm_post")
        if self.is_clip:
            return x[:, 0] @ self.weights["proj"]
        weights, biases = (self.weights[f"head.attention.in_proj_{part}"].chunk(3) for part in ("weight", "bias"))
        query, key, value = map(F.linear, (self.weights["head.probe"].expand(len(x), 1, -1), x, x), weights, biases)
        pooled = self._linear(_attend(query, key, value)[:, 0], "head.attention.out_proj")
        hidden = F.gelu(self._linear(self._norm(pooled, "head.layernorm"), "head.fc1"), approximate="tanh")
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
