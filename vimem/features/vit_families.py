"""How the three published vision transformers differ, and their tensors under one set of names."""

import math
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch
import torch.nn.functional as F
from safetensors import safe_open
from torch import Tensor

from vimem.features.backbones import weights_file

IMAGE_PX = 224
# CLIP's activation, x * sigmoid(1.702 x), is one SiLU between weights that are scaled by this and by its inverse.
QUICK_GELU = 1.702


@dataclass(frozen=True)
class Family:
    renames: dict[str, str]  # from the publisher's tensor names to ours; only names that match the first are read
    pixel_mean: tuple[float, float, float]
    pixel_std: tuple[float, float, float]
    epsilon: float
    activation: Callable[[Tensor], Tensor]
    likes_crops: bool  # SigLIP learnt from whole pictures, stretched, and predicts people less well from crops


FAMILIES = {
    "clip": Family(
        {
            r"^visual\.(transformer\.resblocks\.)?": "",
            "conv1": "patch",
            "class_embedding": "class",
            "positional_embedding": "position",
            "ln_": "norm_",
            r"attn\.in_proj_": "qkv.",
            r"attn\.out_proj": "out",
            r"mlp\.c_fc": "fc1",
            r"mlp\.c_proj": "fc2",
        },
        (0.48145466, 0.4578275, 0.40821073),
        (0.26862954, 0.26130258, 0.27577711),
        1e-5,
        partial(F.silu, inplace=True),
        likes_crops=True,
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
        partial(F.gelu, approximate="tanh"),
        likes_crops=False,
    ),
    "dinov2": Family(
        {
            r"^(encoder\.layer\.|embeddings\.)?": "",
            r"patch_embeddings\.projection": "patch",
            "cls_token": "class",
            "position_embeddings": "position",
            r"norm(?=\d)": "norm_",
            "layernorm": "norm_post",
            r"attention\.attention\.(\w)\w+": r"\1",
            r"attention\.output\.dense": "out",
            r"mlp\.": "",
            r"layer_scale1\.lambda1": "out.scale",
            r"layer_scale2\.lambda1": "fc2.scale",
        },
        (0.485, 0.456, 0.406),
        (0.229, 0.224, 0.225),
        1e-6,
        F.gelu,
        likes_crops=True,
    ),
}


def read_weights(name: str, device: torch.device, dtype: torch.dtype) -> dict[str, Tensor]:
    """The matrix products' tensors come in `dtype`. Sums and norms stay in 32 bits."""
    renames, published = FAMILIES[name].renames, {}
    with safe_open(weights_file(name), "pt") as file:
        for key in filter(re.compile(next(iter(renames))).match, file.keys()):
            tensor = file.get_tensor(key)
            for pattern, replacement in renames.items():
                key = re.sub(pattern, replacement, key)
            published[key] = tensor

    weights = {}
    for key, tensor in published.items():
        layer = key.rpartition(".")[0]
        if layer.endswith((".k", ".v")):
            continue
        if layer.endswith(".q"):
            tensor = torch.cat([published[key.replace(".q.", f".{part}.")] for part in "qkv"])
        elif f"{layer}.scale" in published:
            tensor = (tensor.t() * published[f"{layer}.scale"]).t()
        elif name == "clip" and re.search(r"fc1|fc2\.weight", key):
            tensor = tensor * (QUICK_GELU if "fc1" in key else 1 / QUICK_GELU)
        elif name == "dinov2" and key == "position":
            tensor = _resized(tensor[0], IMAGE_PX // published["patch.weight"].shape[-1])
        is_product = re.match(r"\d+\.(?!norm)|patch", key)
        weights[key.replace(".q.", ".qkv.")] = tensor.to(device, dtype if is_product else torch.float32, copy=True)
    return weights


def _resized(positions: Tensor, side: int) -> Tensor:
    """DINOv2 is published for a larger picture. (1 + patches, width), with the class token's first."""
    grid = positions[1:].T.unflatten(1, (math.isqrt(len(positions)), -1))
    return torch.cat([positions[:1], F.interpolate(grid[None], (side, side), mode="bicubic")[0].flatten(1).T])
