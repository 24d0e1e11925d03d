"""The record that a run keeps of its settings and its data, so that it can be resumed."""

import os
from contextlib import suppress
from dataclasses import asdict, dataclass, field, fields
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from vimem.cache import Cache, key_of
from vimem.errors import ClipError, VimemError
from vimem.model.file import SHIPPED
from vimem.output import whole_file
from vimem.plugins import import_plugins
from vimem.progress import progress
from vimem.train.dataset import Dataset, Labelled
from vimem.train.overrides import key_in
from vimem.train.schema import PATH_KEY, Model

RECORD_FILE = "run.yaml"


@dataclass(frozen=True)
class Record:
    config: dict[str, Any]
    overrides: list[str]
    paths: dict[str, list[str]] = field(default_factory=dict)  # by setting: absolute, and from the run's folder
    digests: dict[str, str] = field(default_factory=dict)  # of each part of the data


def new_record(config: DictConfig, overrides: list[str], folder: Path, digests: dict[str, str]) -> Record:
    settings: Any = OmegaConf.to_container(config, resolve=True)
    paths = {}
    for key, path in _named_paths(config).items():
        paths[key] = [str(path.absolute())]
        with suppress(ValueError):  # on another drive
            paths[key].append(os.path.relpath(path.resolve(), folder.resolve()))
    return Record(
        settings | {"resume": False}, [item for item in overrides if key_in(item) != "resume"], paths, digests
    )


def write_record(record: Record, folder: Path) -> None:
    with whole_file(folder / RECORD_FILE) as draft:
        OmegaConf.save(asdict(record), draft)


def read_record(folder: Path) -> Record | None:
    if not (path := folder / RECORD_FILE).exists():
        return None
    try:
        saved: Any = OmegaConf.to_container(OmegaConf.load(path))
        return Record(**saved)
    except (TypeError, ValueError, YAMLError, OmegaConfBaseException) as error:
        raise VimemError(f"{path} is damaged, or is not a vimem run's; move it, or choose another folder") from error


def resumed_config(record: Record, folder: Path, given: DictConfig, overrides: list[str]) -> DictConfig:
    """The run's own settings, with its files wherever they now are. `overrides` may say where, and nothing else."""
    config = OmegaConf.create(record.config)
    if not config.model.keys() >= {one.name for one in fields(Model)}:
        raise VimemError(
            f"cannot resume {folder}: an earlier release of vimem started it. Start a new run without resume."
        )
    changes = {key_in(item): item for item in overrides if key_in(item) != "resume" and item not in record.overrides}
    for key, item in changes.items():
        if key not in record.paths or item.startswith("~"):
            raise VimemError(f"{folder} was started without {item}; a resumed run keeps its settings")
        OmegaConf.update(config, key, OmegaConf.select(given, key))
    for key in sorted(record.paths.keys() - changes):
        places = [*(folder / place for place in record.paths[key]), Path(OmegaConf.select(config, key)).expanduser()]
        if not (found := [place for place in places if place.exists()]):
            raise VimemError(f"cannot resume {folder}: {places[0]} is gone. If it has moved, add {key}=PATH.")
        OmegaConf.update(config, key, str(found[0]))
    import_plugins(config.get("plugins", []))
    return config


def _named_paths(config: DictConfig) -> dict[str, Path]:
    """The settings that name a file or folder which exists."""
    keys = [f"data.{key}" for key in config.data]
    keys += [f"features.{name}.{key}" for name, settings in config.features.items() for key in settings or {}]
    named = {key: OmegaConf.select(config, key) for key in keys if PATH_KEY.fullmatch(key)}
    named |= {f"plugins.{n}": name for n, name in enumerate(config.get("plugins", [])) if name.endswith(".py")}
    paths = {
        key: Path(name).expanduser()
        for key, name in named.items()
        if name and not (key.endswith(".head") and name in SHIPPED)
    }
    return {key: path for key, path in paths.items() if path.exists()}


def source_digests(data: Labelled) -> dict[str, str]:
    """Of what is known before the features are loaded. They follow the content, wherever it lies."""
    rows, vectors, cache = data.table.rows, data.word_vectors, Cache()

    def clip_key(path: Path) -> str | None:
        with suppress(ClipError):
            return cache.clip_key(path)
        return None

    settings = {
        name: [feature.settings() | {"weights": None}, feature.plugin_key]
        for name, feature in data.plan.computed.items()
    }
    return {
        "labels": key_of(rows.drop(columns=["path", "captions"]).to_numpy().tolist()),
        "captions": key_of(rows["captions"].tolist()),
        "clips": key_of([clip_key(path) for path in progress(rows["path"].dropna(), "Reading clips")]),
        "features": key_of(settings, data.plan.from_files, data.plan.text),
        "word vectors": key_of(vectors and (vectors.words, _digest(vectors.vectors))),
    }


def loaded_digests(data: Dataset) -> dict[str, str]:
    splits = [[part.tolist() for part in split] for split in data.splits]
    return {
        "splits": key_of(data.table.rows["file"].tolist(), splits, data.groups.tolist()),
        "feature files": key_of([_digest(data.loaded.inputs.values[name].numpy()) for name in data.plan.from_files]),
    }


def _digest(array: np.ndarray) -> str:
    return xxhash.xxh3_64_hexdigest(array.tobytes())


def changed_parts(record: Record, digests: dict[str, str]) -> list[str]:
    return [part for part, digest in digests.items() if record.digests.get(part, digest) != digest]


def check_unchanged(record: Record, digests: dict[str, str], folder: Path) -> None:
    if changed := changed_parts(record, digests):
        raise VimemError(
            f"cannot resume {folder}: the {changed[0]} have changed since it started, so its figures would be wrong. "
            "Put them back, or start a new run without resume."
        )
