"""Measure the channels of CLIP and SigLIP, for int8: python -m scripts.int8_channels DATA"""

import argparse
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from safetensors.torch import save_file
from torch import Tensor

from vimem.backbones.int8 import CHANNELS_FILE, INT8_BACKBONES
from vimem.backbones.registry import load_backbone
from vimem.backbones.transformer import LAYERS
from vimem.backbones.vit_configs import VITS

PICTURES = {"osie": 64, "memcat": 24, "lnsim": 8}


@torch.no_grad()
def channels(backbone: str, pictures: list[Path]) -> dict[str, Tensor]:
    network, batches = load_backbone(backbone, torch.device("cpu")), defaultdict(list)
    for number, layer in product(range(len(network.blocks)), LAYERS):

        def record(_: object, inputs: tuple[Tensor], name: str = f"{backbone}.{number}.{layer}") -> None:
            tokens = inputs[0].flatten(0, -2).float()
            batches[name].append(torch.stack([tokens.mean(0), (tokens.amax(0) - tokens.amin(0)).clamp(min=1e-3)]))

        getattr(network.blocks[number], layer).register_forward_pre_hook(record)
    size = VITS[backbone].picture.size
    for frames in torch.tensor(np.stack([Image.open(path).convert("RGB").resize(size) for path in pictures])).split(16):
        network(frames)

    return {name: torch.stack(measured).mean(0).half() for name, measured in batches.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    pictures = []
    for name, count in PICTURES.items():
        paths = sorted((data / name / "images").iterdir())[100:]  # the checks take the first ones
        pictures += paths[:: len(paths) // count][:count]
    save_file({key: one for name in INT8_BACKBONES for key, one in channels(name, pictures).items()}, CHANNELS_FILE)


if __name__ == "__main__":
    main()
