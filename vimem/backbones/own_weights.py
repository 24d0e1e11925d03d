"""Weights that the user names, known by their content wherever the file has moved."""

import os
from collections.abc import Callable, Iterable
from contextlib import suppress
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor

from vimem.backbones.base import Backbone
from vimem.backbones.published import WEIGHTS_SUFFIXES, find_in_folder
from vimem.cache import Cache, key_of
from vimem.errors import VimemError
from vimem.output import whole_file


def digest_of(weights: str) -> str:
    """Also notes where the file is, since a model file holds no more than its name."""
    path = Path(weights).expanduser().absolute()
    if not path.is_file():
        raise VimemError(f"{weights}: there is no such file of weights")
    digest = Cache().content_key(path)
    with suppress(OSError, VimemError):  # the cache has warned that it cannot be written
        _notes(digest).mkdir(parents=True, exist_ok=True)
        with whole_file(_notes(digest) / key_of(str(path))) as draft:
            draft.write_bytes(os.fsencode(path))
    return digest


def _notes(digest: str) -> Path:
    return Cache().root / "vimem-weights" / key_of(digest)  # apart from the entries, as clearing them must lose nothing


def weights_of_model(model: Path, weights: str, digest: str) -> str:
    """Where a model's weights are, as far as can be told before they are needed: this also looks beside the model."""
    folder = model.absolute().parent
    beside = (path for path in folder.glob("*") if path.suffix in WEIGHTS_SUFFIXES and path.name != model.name)
    found = _first_with(digest, chain(_known_places(weights, digest), [folder / Path(weights).name], beside))
    return str(found or weights)


def find_own_weights(weights: str, digest: str) -> Path:
    path = _first_with(digest, _known_places(weights, digest)) or find_in_folder(digest)
    if path is None:
        raise VimemError(
            f"{weights} is missing, or is not the file that the model was trained with. "
            "Put a copy of that file beside the model, or in a folder DIR and set VIMEM_BACKBONES=DIR."
        )
    return path


def _known_places(weights: str, digest: str) -> list[Path]:
    noted = [Path(os.fsdecode(note.read_bytes())) for note in _notes(digest).glob("[!.]*")]
    return [Path(weights).expanduser(), *noted]


def _first_with(digest: str, paths: Iterable[Path]) -> Path | None:
    for path in paths:
        with suppress(OSError):  # such as a file of another user's
            if path.is_file() and Cache().content_key(path) == digest:
                return path
    return None


def load_weights(path: Path, build: Callable[[dict[str, Tensor]], Backbone]) -> tuple[Backbone, list[str]]:
    """The network that `build` makes of the file's tensors, and the file's top-level keys. No pickle may run code."""
    try:
        state: Any = load_file(path) if path.suffix == ".safetensors" else torch.load(path, "cpu", weights_only=True)
        return build(state.get("model_state", state.get("state_dict", state))), list(state)  # checkpoints nest them
    except Exception as error:  # unpickling a foreign file can fail in any way
        raise VimemError(f"{path} does not hold the expected weights: {str(error)[:300]}") from error
