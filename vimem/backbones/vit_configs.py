"""How the built-in vision transformers differ, and which of their layers are read."""

from dataclasses import dataclass
from functools import partial

import torch.nn.functional as F

from vimem.backbones.base import Picture
from vimem.backbones.transformer import Activation, silu


@dataclass(frozen=True)
class Layers:
    """Counted from 0. Saved models read exactly these."""

    maps: tuple[int, ...]
    mean_tokens: tuple[tuple[int, ...], ...]  # each group is averaged
    cls_tokens: tuple[int, ...]
    cls_activations: tuple[int, ...]  # without a CLS token, the mean over the patches
    peak_activations: tuple[int, ...]
    traced_blocks: int  # attributions are taken at the input of this many last blocks


OF_TWELVE = Layers((2, 5, 8, 10), ((3, 4, 5), (6, 7, 8), (9, 10)), (8, 9, 11), (8, 9, 10, 11), (4, 6, 8, 10), 5)


@dataclass(frozen=True)
class VitConfig:
    renames: dict[str, str]  # from the publisher's tensor names to ours
    pixel_mean: tuple[float, float, float]
    pixel_std: tuple[float, float, float]
    epsilon: float
    activation: Activation
    picture: Picture
    depth: int
    layers: Layers
    has_cls_token: bool = True


OPEN_CLIP_BLOCKS = {
    "ln_": "norm_",
    r"attn\.in_proj_": "qkv.",
    r"attn\.out_proj": "out",
    r"mlp\.c_fc": "fc1",
    r"mlp\.c_proj": "fc2",
}

VITS = {
    "clip": VitConfig(
        {
            r"^visual\.(transformer\.resblocks\.)?": "",
            "conv1": "patch",
            "class_embedding": "cls_token",
            "positional_embedding": "position",
            **OPEN_CLIP_BLOCKS,
        },
        (0.48145466, 0.4578275, 0.40821073),
        (0.26862954, 0.26130258, 0.27577711),
        1e-5,
        silu,
        Picture((224, 224), whole=True, cropped=True),
        12,
        OF_TWELVE,
    ),
    "siglip": VitConfig(
        {
            r"^vision_model\.(encoder\.layers\.|embeddings\.)?": "",
            "patch_embedding": "patch",
            r"position_embedding\.weight": "position",
            "post_layernorm": "norm_post",
            "layer_norm": "norm_",
            r"self_attn\.(\w+)_proj": r"\1",
            r"attention\.in_proj_": "qkv.",
            r"attention\.out_proj": "out",
            r"mlp\.": "",
        },
        (0.5, 0.5, 0.5),
        (0.5, 0.5, 0.5),
        1e-6,
        partial(F.gelu, approximate="tanh"),
        Picture((224, 224), whole=True, cropped=False),  # it learnt from whole pictures, and does worse on crops
        12,
        OF_TWELVE,
        has_cls_token=False,
    ),
    "dinov2": VitConfig(
        {
            r"^(?!.*mask_token)(encoder\.layer\.|embeddings\.)?": "",
            r"patch_embeddings\.projection": "patch",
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
        Picture((224, 224), whole=True, cropped=True),
        12,
        OF_TWELVE,
    ),
}
