"""Run a command on random backbones, for timing with no network: python -m scripts.bench.random_weights MODULE ...

vimem itself accepts only the published weights. Scores from this mode mean nothing.
"""

import os
import runpy
import sys
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from vimem.backbones.published import PUBLISHED
from vimem.cache import Cache
from vimem.model import file


def write_backbones(folder: Path) -> None:
    import torch
    from safetensors.torch import save_file
    from torchvision.models import Inception3

    shapes = {
        "class_embedding": (768,),
        "positional_embedding": (50, 768),
        "conv1.weight": (768, 3, 32, 32),
        "proj": (768, 512),
    }
    layers = {"ln_pre.": (768,), "ln_post.": (768,)}
    for block in (f"transformer.resblocks.{number}." for number in range(12)):
        layers |= {f"{block}ln_1.": (768,), f"{block}attn.in_proj_": (2304, 768), f"{block}attn.out_proj.": (768, 768)}
        layers |= {f"{block}ln_2.": (768,), f"{block}mlp.c_fc.": (3072, 768), f"{block}mlp.c_proj.": (768, 3072)}
    for name, shape in layers.items():
        shapes |= {f"{name}weight": shape, f"{name}bias": shape[:1]}
    folder.mkdir(exist_ok=True)
    save_file(
        {f"visual.{name}": 0.02 * torch.randn(shape) for name, shape in shapes.items()}, folder / "clip.safetensors"
    )
    save_file(Inception3(aux_logits=False, init_weights=False).state_dict(), folder / "inception.safetensors")


def read_unscreened(name: str, read: Callable[[str], file.ModelFile] = file.read_model_file) -> file.ModelFile:
    """Through a random backbone, any clip might pass for a test pattern."""
    if "screening.offsets" in (model := read(name)).arrays:
        model.arrays["screening.offsets"] = model.arrays["screening.offsets"] - 1e6
    return model


if __name__ == "__main__":
    file.read_model_file = read_unscreened
    for path in Path(os.environ["VIMEM_BACKBONES"]).iterdir():
        PUBLISHED[path.stem] = replace(PUBLISHED[path.stem], digest=Cache().content_key(path))
    del sys.argv[0]
    runpy.run_module(sys.argv[0], run_name="__main__", alter_sys=True)
