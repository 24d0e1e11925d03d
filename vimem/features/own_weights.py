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


def load_own_weights(weights: str, digest: str, build: Callable[[dict[str, Tensor]], nn.Module]) -> nn.Module:
    """The network that `build` makes for the file's tensors, filled with them."""
    named = Path(weights).expanduser()
    path = named if named.is_file() and digest_of(weights) == digest else find_in_folder(digest)
    if path is None:
        raise VimemError(
            f"{weights} is missing, or is not the file that the model was trained with. "
            "Put a copy of that file in a folder DIR and set VIMEM_BACKBONES=DIR."
        )
    try:
        state: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        state = state.get("model_state", state)  # pytorchvideo's zoo nests the tensors
        network = build(state)
        network.load_state_dict(state)
    except Exception as error:  # unpickling a foreign file can fail in any way
        raise VimemError(f"{path} does not hold the expected weights: {str(error)[:300]}") from error
    return network.eval()
