"""Names of Hugging Face repositories, and loading from them. No code is taken from a repository."""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import torch
from torch import nn

from vimem.errors import VimemError, is_out_of_memory

XCLIP = "microsoft/xclip-base-patch32"
TESTED_REVISIONS = {XCLIP: "a2e27a78a2b5d802e894b8a1ef14f3a8ce490963"}


def is_repository(name: str) -> bool:
    return bool(re.fullmatch(r"\w[\w.-]*/\w[\w.-]*(@[\w./-]+)?", name))


@cache
def pinned(name: str) -> str:
    """`owner/repository[@revision]` with the commit that it now stands for, which a model file then records."""
    repository, _, revision = name.partition("@")
    revision = revision or TESTED_REVISIONS.get(repository, "")
    return f"{repository}@{revision if re.fullmatch('[0-9a-f]{40}', revision) else _config_file(name).parent.name}"


def read_config(name: str) -> dict[str, Any]:
    with explained(name):
        return json.loads(_config_file(name).read_bytes())


def location(name: str) -> dict[str, Any]:
    """The Hub's arguments for a name. VIMEM_BACKBONES takes the place of its cache, and of the network."""
    folder = os.environ.get("VIMEM_BACKBONES")
    return {
        "revision": name.partition("@")[2] or None,
        "cache_dir": Path(folder).expanduser() if folder else None,
        "local_files_only": bool(folder),
    }


def from_pretrained(kind: str, name: str, **options: Any) -> Any:
    """What one of transformers' classes, such as "AutoTokenizer", loads from a repository."""
    import transformers

    with explained(name), _quiet():
        return getattr(transformers, kind).from_pretrained(
            name.partition("@")[0], trust_remote_code=False, **location(name), **options
        )


def pretrained_model(name: str) -> Any:
    """transformers would fill what the repository lacks with random weights. Only a pooler, which is not read, may."""
    model, loading = from_pretrained("AutoModel", name, dtype=torch.float32, output_loading_info=True)
    if missing := [key for key in loading["missing_keys"] if not re.search("pooler|masked_spec_embed", key)]:
        raise VimemError(f"{name} has no weights for {min(missing)}, so it cannot serve as a backbone")
    return model


def autocast(network: nn.Module, dtype: torch.dtype) -> torch.autocast:
    return torch.autocast(next(network.parameters()).device.type, dtype, enabled=dtype != torch.float32)


@contextmanager
def explained(name: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # the libraries pass on their HTTP client's errors, and fail in many ways of their own
        if isinstance(error, VimemError) or is_out_of_memory(error):
            raise
        repository, _, revision = name.partition("@")
        fetch = f"hf download {repository}{f' --revision {revision}' * bool(revision)} --cache-dir DIR"
        raise VimemError(
            f"cannot load {name} ({type(error).__name__}: {' '.join(str(error).split())[:300]}). Check the name. "
            f"Without a network, run `{fetch}` on a machine that has one, and set VIMEM_BACKBONES=DIR."
        ) from error


def _config_file(name: str) -> Path:
    from huggingface_hub import hf_hub_download

    with explained(name):
        return Path(hf_hub_download(name.partition("@")[0], "config.json", **location(name)))


@contextmanager
def _quiet() -> Iterator[None]:
    """transformers lists each unused tensor of a classifier, and draws a bar as it loads."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
