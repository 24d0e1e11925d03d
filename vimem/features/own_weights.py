"""Weights that the user names, known by their content wherever the file has moved."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from vimem.errors import VimemError
from vimem.features.backbones import find_in_folder
from vimem.features.cache import Cache


def digest_of(weights: str) -> str:
    path = Path(weights).expanduser()
    if not path.is_file():
        raise VimemError(f"{path}: there is no such file of weights")
    return Cache().content_key(path)


def find_own_weights(weights: str, digest: str) -> Path:
    named = Path(weights).expanduser()
    path = named if named.is_file() and digest_of(weights) == digest else find_in_folder(digest)
    if path is None:
        raise VimemError(
            f"{weights} is missing, or is not the file that the model was trained with. "
            "Put a copy of that file in a folder DIR and set VIMEM_BACKBONES=DIR."
        )
    return path


def load_weights(path: Path, build: Callable[[dict[str, Tensor]], nn.Module]) -> nn.Module:
    """The network that `build` makes of the file's tensors. A pickle that could run code is refused."""
    try:
        state: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        network = build(state.get("model_state", state.get("state_dict", state)))  # checkpoints nest the tensors
    except Exception as error:  # unpickling a foreign file can fail in any way
        raise VimemError(f"{path} does not hold the expected weights: {str(error)[:300]}") from error
    return network.eval().requires_grad_(False)
