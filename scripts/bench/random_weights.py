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

DEPTHS = {"clip": 12, "siglip": 12, "dinov2": 12, "whisper": 4}


def write_backbones(folder: Path) -> None:
    import torch
    import yaml
    from safetensors.torch import save_file
    from tokenizers import Tokenizer, models, pre_tokenizers
    from torchvision.models import Inception3

    folder.mkdir(exist_ok=True)
    torch.manual_seed(0)
    for backbone, shapes in yaml.safe_load(Path(__file__).with_name("tensors.yaml").read_bytes()).items():
        tensors = {}
        for pattern, shape in shapes.items():
            is_gain = len(shape) == 1 and pattern.endswith(("weight", "lambda1"))
            names = dict.fromkeys(pattern.replace("#", str(block)) for block in range(DEPTHS[backbone]))
            tensors |= {name: is_gain + 0.02 * torch.randn(shape) for name in names}
        save_file(tensors, folder / f"{backbone}.safetensors")
    inception = Inception3(aux_logits=False, init_weights=False)
    for layer in (layer for layer in inception.modules() if isinstance(layer, torch.nn.Conv2d)):
        torch.nn.init.kaiming_normal_(layer.weight)  # so that its output depends on the picture
    save_file(inception.state_dict(), folder / "inception.safetensors")
    letters = Tokenizer(models.BPE({chr(code): code for code in range(128)}, [], unk_token="?"))
    letters.pre_tokenizer = pre_tokenizers.Whitespace()
    letters.save(str(folder / "clip_tokenizer.json"))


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
