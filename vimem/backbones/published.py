"""The built-in backbones' files, each pinned to one revision, and where they are found."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from vimem.cache import Cache
from vimem.errors import VimemError

WEIGHTS_SUFFIXES = {".safetensors", ".pt", ".pth", ".pyth", ".pickle"}


@dataclass(frozen=True)
class PublishedFile:
    repository: str
    revision: str
    file: str
    digest: str  # XXH3-128 of the file, to recognise a copy in the user's folder


PUBLISHED = {
    "clip": PublishedFile(
        "timm/vit_base_patch32_clip_224.openai",
        "a6f597a30f7b82c51704746581f9a4e41421e878",
        "open_clip_model.safetensors",
        "5fc098cf94550c27e7e706ebf00a0bf6",
    ),
    "siglip": PublishedFile(
        "google/siglip-base-patch16-224",
        "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
        "model.safetensors",
        "49c15b22d3f5427af15fb2fea7c40d19",
    ),
    "dinov2": PublishedFile(
        "facebook/dinov2-small",
        "ed25f3a31f01632728cabb09d1542f84ab7b0056",
        "model.safetensors",
        "9cd59fdc76de6b014a6b7c7cdf7e45fa",
    ),
    "inception": PublishedFile(
        "timm/inception_v3.tv_in1k",
        "393d84cc85c467d8fbc0dc81a65c04e87a32572c",
        "model.safetensors",
        "1f7053522be26cf6c1390910391b9fdc",
    ),
    "whisper": PublishedFile(
        "openai/whisper-tiny",
        "169d4a4341b33bc18d8881c4b69c2e104e1cc0af",
        "model.safetensors",
        "1207d26f16005a1dd413d28f718d7c31",
    ),
}
PUBLISHED["clip_tokenizer"] = replace(
    PUBLISHED["clip"], file="tokenizer.json", digest="9f3f775f76234ffc4fd4060aa17c403e"
)


def weights_file(name: str) -> Path:
    """A backbone's weights: from the folder in VIMEM_BACKBONES if that is set, or else from the Hugging Face Hub."""
    backbone = PUBLISHED[name]
    fetch = (
        f"`hf download {backbone.repository} {backbone.file} --revision {backbone.revision} --local-dir DIR/{name}` "
        "on a machine with a network, and set VIMEM_BACKBONES=DIR"
    )
    if folder := os.environ.get("VIMEM_BACKBONES"):
        if path := find_in_folder(backbone.digest):
            return path
        raise VimemError(
            f"{folder} (VIMEM_BACKBONES) holds no intact copy of {backbone.repository}/{backbone.file}. Run {fetch}."
        )

    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(
        on_disk := try_to_load_from_cache(backbone.repository, backbone.file, revision=backbone.revision), str
    ):
        return Path(on_disk)  # with no word to the network
    try:
        return Path(hf_hub_download(backbone.repository, backbone.file, revision=backbone.revision))
    except Exception as error:  # the hub client passes on its HTTP library's errors as well as its own
        raise VimemError(
            f"cannot download {backbone.repository} ({type(error).__name__}: {error}). Run {fetch}."
        ) from error


def find_in_folder(digest: str) -> Path | None:
    """The file of weights with this content, anywhere under VIMEM_BACKBONES."""
    folder, cache = os.environ.get("VIMEM_BACKBONES"), Cache()
    files = sorted(Path(folder).expanduser().rglob("*")) if folder else []
    weights = (path for path in files if path.suffix in {*WEIGHTS_SUFFIXES, ".json"} and path.is_file())
    return next((path for path in weights if cache.content_key(path) == digest), None)
