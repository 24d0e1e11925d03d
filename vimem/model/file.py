"""The model file: safetensors arrays, with a JSON description in the header. Reading one runs no code."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import xxhash
from safetensors import SafetensorError, safe_open

from vimem.errors import VimemError
from vimem.model.architecture import Architecture
from vimem.output import whole_file
from vimem.packaged import CHECKPOINTS

FORMAT_VERSION = 2
FILE_NAME = "model.safetensors"
SHIPPED = ("default", "accurate", "captions")


@dataclass(frozen=True, eq=False)
class ModelFile:
    path: Path
    description: dict[str, Any]
    arrays: dict[str, np.ndarray]
    checksum: str
    architecture: Architecture

    def features_from(self, *sources: str) -> list[str]:
        """The model's inputs that come from the "video", "official" files, the user's "arrays" or "captions"."""
        names = [*self.architecture.widths, *["finetune"] * self.architecture.finetuned]
        if "screening" in self.description["features"]:  # a model of frames, whose network reads only their scores
            names += ["screening", self.description["familiarity"]["feature"]]
        return [name for name in names if self.description["features"][name]["source"] in sources]


def find_model(name: str | Path) -> Path:
    """The file for a shipped model's name, a file's path or a run's folder."""
    if name in SHIPPED:
        return CHECKPOINTS / f"{name}.safetensors"
    path = Path(name).expanduser()
    path = path / FILE_NAME if path.is_dir() else path
    if not path.is_file():
        raise VimemError(f"{path}: there is no such model file. The shipped models are {', '.join(SHIPPED)}.")
    return path


def write_model_file(path: Path, description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    text = json.dumps(description, default=os.fspath)
    arrays = {name: np.ascontiguousarray(array).reshape(array.shape) for name, array in arrays.items()}
    header = {"format": "vimem", "format_version": str(FORMAT_VERSION), "description": text}
    with whole_file(path) as draft:
        draft.write_bytes(safetensors.numpy.save(arrays, header | {"checksum": _checksum(text, arrays)}))


def read_model_file(name: str | Path) -> ModelFile:
    path = find_model(name)
    try:
        with safe_open(path, "np") as file:
            header = file.metadata() or {}
            if header.get("format") != "vimem":
                raise VimemError(f"{path} is another program's safetensors file, not a vimem model")
            if (version := header.get("format_version")) not in [str(n + 1) for n in range(FORMAT_VERSION)]:
                raise VimemError(
                    f"{path} has format version {version}, and this release reads up to {FORMAT_VERSION}: upgrade vimem"
                )
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118 (it is no dict)
    except SafetensorError as error:
        raise VimemError(f"{path} is not a vimem model file, or it is cut short ({error})") from error
    if header.get("checksum") != _checksum(header.get("description", ""), arrays):
        raise VimemError(f"{path} is damaged: its content does not match its checksum")
    description = json.loads(header["description"])
    if version == "1":
        _migrate_version_1(description, arrays)
    return ModelFile(path, description, arrays, header["checksum"], Architecture(**description["architecture"]))


def _migrate_version_1(description: dict[str, Any], arrays: dict[str, np.ndarray]) -> None:
    """It had one task and no axis for it, and took each optional input by itself."""
    architecture = description["architecture"]
    architecture["optional"] = [[name] for name in architecture["optional"]]
    for definition in description["features"].values():
        definition.pop("version", None)
    per_task = [f"kernel.{name}" for name in ("amplitudes", "gammas", "weights", "slopes", "offsets")]
    for name in (*per_task, "dense_shares", "margins", "label_scale", "label_bounds"):
        if (key := f"net.{name}") in arrays:
            arrays[key] = arrays[key][:, None]


def _checksum(description: str, arrays: dict[str, np.ndarray]) -> str:
    digest = xxhash.xxh3_64(description.encode())
    for name in sorted(arrays):
        digest.update(name.encode())
        digest.update(arrays[name].tobytes())
    return digest.hexdigest()
