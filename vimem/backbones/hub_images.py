"""Any image network of timm or transformers as a backbone, with its own preprocessing."""

from collections.abc import Collection
from functools import cache
from typing import Any

import torch
from torch import Tensor

from vimem.backbones import hub
from vimem.backbones.base import Encoding, ImageBackbone, Picture
from vimem.errors import VimemError


class TimmBackbone(ImageBackbone):
    """Its output is what its classifier reads."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        import timm

        super().__init__()
        with hub.explained(name):
            self.network: Any = timm.create_model(f"hf-hub:{name}", True, cache_dir=hub.location(name)["cache_dir"])
        self.dtype = dtype
        self.transform = timm.data.create_transform(**timm.data.resolve_model_data_config(self.network))

    def forward(self, frames: Tensor, last_blocks: Collection[int] = (), trace: bool = False) -> Encoding:
        pixels = self.transform(frames.permute(0, 3, 1, 2) / 255)
        with hub.autocast(self, self.dtype):
            return _output_only(self.network.forward_head(self.network.forward_features(pixels), pre_logits=True))


class TransformersBackbone(ImageBackbone):
    """Its output is the image embedding of a model such as CLIP, or else its last layer, pooled."""

    def __init__(self, name: str, dtype: torch.dtype) -> None:
        super().__init__()
        self.dtype, self.processor, self.network = dtype, _processor(name), hub.pretrained_model(name)

    def forward(self, frames: Tensor, last_blocks: Collection[int] = (), trace: bool = False) -> Encoding:
        inputs = self.processor(list(frames.permute(0, 3, 1, 2).cpu()), return_tensors="pt").to(frames.device)
        with hub.autocast(self, self.dtype):
            if hasattr(self.network, "get_image_features"):
                return _output_only(self.network.get_image_features(**inputs).pooler_output)
            last = self.network(**inputs).last_hidden_state  # (N, channels, rows, columns) or (N, tokens, width)
        return _output_only(last.mean((2, 3)) if last.ndim == 4 else torch.cat([last[:, 0], last.mean(1)], 1))


def hub_backbone(name: str, dtype: torch.dtype) -> ImageBackbone:
    return (TimmBackbone if _timm_config(name) else TransformersBackbone)(name, dtype)


@cache
def hub_picture(name: str) -> Picture:
    """Frames come at the size that its preprocessing first gives a picture, which then only crops and normalises."""
    if config := _timm_config(name):
        height, width = (int(side / config.get("crop_pct", 0.875)) for side in config["input_size"][1:])
        stretched = config.get("crop_mode") == "squash"
    else:
        processor = _processor(name)
        size = dict(getattr(processor, "size", None) or {})
        if stretched := bool(size.get("height")):
            height, width = size["height"], size["width"]
        elif size.get("shortest_edge"):
            height = width = int(size["shortest_edge"] / (getattr(processor, "crop_pct", None) or 1))
        else:
            raise VimemError(f"{name} does not state the size of its pictures, so it cannot serve as a backbone")
    return Picture((height, width), whole=stretched, cropped=not stretched)


def _timm_config(name: str) -> dict[str, Any] | None:
    config = hub.read_config(name)
    return config.get("pretrained_cfg", config) if "architecture" in config else None


@cache
def _processor(name: str) -> Any:
    return hub.from_pretrained("AutoImageProcessor", name)


def _output_only(output: Tensor) -> Encoding:
    output = output.float()
    return Encoding(output, output[:, :0], output.new_empty(len(output), 0, 0))
