"""The pre-norm transformer block that the built-in backbones of images, text and sound share.

timm and transformers each take longer to import than these networks take to score 30 clips, so the networks run
straight from their published tensors. The tests hold the outputs to those libraries'.
"""

import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor, nn

HEAD_WIDTH = 64
LAYERS = ("qkv", "out", "fc1", "fc2")  # a block's matrix products
# CLIP's activation, x * sigmoid(1.702 x), is one SiLU between weights that are scaled by this and by its inverse.
# Saved heads and adapters were fitted to the scaled weights.
QUICK_GELU = 1.702

Activation = Callable[[Tensor], Tensor]
silu: Activation = partial(F.silu, inplace=True)


class Linear(nn.Linear):
    """Multiplies in its weights' precision, which may be lower than that of the sums and norms around it."""

    def reset_parameters(self) -> None:
        """Published tensors take the place of these, and drawing random ones would cost a second."""

    def forward(self, x: Tensor) -> Tensor:
        return super().forward(x.to(self.weight.dtype))


class Block(nn.Module):
    def __init__(self, width: int, activation: Activation, epsilon: float = 1e-5, causal: bool = False) -> None:
        super().__init__()
        self.activation, self.causal = activation, causal
        self.norm_1, self.qkv, self.out = nn.LayerNorm(width, epsilon), Linear(width, 3 * width), Linear(width, width)
        self.norm_2, self.fc1, self.fc2 = (
            nn.LayerNorm(width, epsilon),
            Linear(width, 4 * width),
            Linear(4 * width, width),
        )

    def forward(self, x: Tensor, cls_only: bool = False) -> tuple[Tensor, Tensor]:
        """(N, tokens, width) -> the new tokens and their MLP activations; with `cls_only`, just the first token's."""
        query, key, value = self.qkv(self.norm_1(x)).chunk(3, -1)
        if cls_only:
            x, query = x[:, :1], query[:, :1]
        x = x + self.out(attend(query, key, value, self.causal))
        activations = self.activation(self.fc1(self.norm_2(x)))
        return x + self.fc2(activations), activations


def attend(query: Tensor, key: Tensor, value: Tensor, causal: bool = False) -> Tensor:
    heads = (part.unflatten(-1, (-1, HEAD_WIDTH)).transpose(1, 2) for part in (query, key, value))
    return F.scaled_dot_product_attention(*heads, is_causal=causal).transpose(1, 2).flatten(2)  # type: ignore[misc]


def normalised(tokens: Tensor) -> Tensor:
    return F.layer_norm(tokens, tokens.shape[-1:])


def read_state(
    path: Path, renames: dict[str, str], dtype: torch.dtype, quick_gelu: bool = False, part: str = ""
) -> dict[str, Tensor]:
    """A file's tensors under our names: those that match the first of `renames`, and once renamed match `part`.

    The blocks' and the patches' matrix products come in `dtype`, and all else in 32 bits.
    """
    published = {}
    with safe_open(path, "pt") as file:
        for original in filter(re.compile(next(iter(renames))).match, file.keys()):
            key = original
            for pattern, replacement in renames.items():
                key = re.sub(pattern, replacement, key)
            if re.match(part, key):
                published[key] = file.get_tensor(original)

    state = {}
    for key, tensor in published.items():
        layer = key.rpartition(".")[0]
        if layer.endswith((".k", ".v")) or key.endswith(".scale"):
            continue
        if layer.endswith(".q"):  # a key's bias changes no attention weight, and Whisper has none
            tensor = torch.cat([published.get(key.replace(".q.", f".{part}."), 0 * tensor) for part in "qkv"])
        elif f"{layer}.scale" in published:  # LayerScale
            tensor = (tensor.t() * published[f"{layer}.scale"]).t()
        elif quick_gelu and re.search(r"fc1|fc2\.weight", key):
            tensor = tensor * (QUICK_GELU if "fc1" in key else 1 / QUICK_GELU)
        is_product = re.match(r"\d+\.(?!norm)|patch", key)
        name = re.sub(r"^(?=\d)", "blocks.", key.replace(".q.", ".qkv."))
        state[name] = tensor.to(dtype if is_product else torch.float32, copy=True)
    return state
