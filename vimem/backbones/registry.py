"""Backbones by name: a built-in one's, or a Hugging Face repository's. A process holds one copy of each."""

import threading
from collections.abc import Callable, Collection, Iterable
from functools import cache, partial
from typing import Any

import torch

from vimem.backbones.base import Backbone, Picture
from vimem.backbones.clip_text import ClipText
from vimem.backbones.hub import is_repository, pinned
from vimem.backbones.hub_encoders import SoundEncoder, TextEncoder, XClip
from vimem.backbones.hub_images import hub_backbone, hub_picture
from vimem.backbones.inception import InceptionV3
from vimem.backbones.int8 import takes_int8
from vimem.backbones.vit import Vit
from vimem.backbones.vit_configs import VITS
from vimem.backbones.whisper import Whisper
from vimem.device import network_dtype, plain_autograd
from vimem.errors import VimemError

BUILT_IN: dict[str, dict[str, Callable[[torch.dtype], Backbone]]] = {
    "image": {name: partial(Vit, name) for name in VITS},
    "classifier": {"inception": InceptionV3},
    "text": {"clip": ClipText},
    "sound": {"whisper": Whisper},
    "video": {},
}
FROM_HUB: dict[str, Callable[[str, torch.dtype], Backbone]] = {
    "image": hub_backbone,
    "text": TextEncoder,
    "sound": SoundEncoder,
    "video": XClip,
}

_loading = threading.Lock()


def load_backbone(name: str, device: torch.device, kind: str = "image", int8: bool = False) -> Any:
    """`int8` allows that precision, for the backbones and devices that it suits."""
    with _loading:
        return _loaded(kind, name, device, network_dtype(device), int8 and takes_int8(name, device))


@cache
def _loaded(kind: str, name: str, device: torch.device, dtype: torch.dtype, int8: bool) -> Backbone:
    with plain_autograd(), torch.random.fork_rng(devices=[]):  # layers draw weights before they are given theirs
        if int8:
            return Vit(name, dtype, int8).frozen_on(device)
        built = BUILT_IN[kind][name](dtype) if name in BUILT_IN[kind] else FROM_HUB[kind](name, dtype)
        return built.frozen_on(device)


def picture_of(name: str) -> Picture:
    return VITS[name].picture if name in VITS else hub_picture(name)


def pinned_names(names: Iterable[str], built_in: Collection[str], setting: str) -> tuple[str, ...]:
    """The names that a setting lists, with the revision of each repository."""
    names = tuple(names)
    if unknown := [name for name in names if name not in built_in and not is_repository(name)]:
        raise VimemError(
            f"{setting}: {unknown[0]} is not {' or '.join(built_in)}, nor a Hugging Face repository's name, "
            "which is written owner/name or owner/name@revision"
        )
    return tuple(dict.fromkeys(name if name in built_in else pinned(name) for name in names))
