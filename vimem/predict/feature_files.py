"""The features that a model reads from files: MediaEval's official ones, and the user's own arrays."""

import logging
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vimem.data.arrays import ClipArrays, holds_arrays
from vimem.data.official import find_official, official_ids, read_official
from vimem.errors import ClipError, VimemError
from vimem.model.file import ModelFile
from vimem.paths import named_path

log = logging.getLogger(__name__)

Named = str | os.PathLike[str]
Features = Named | Iterable[Named] | Mapping[str, Named] | None  # a path may be written NAME=PATH


@dataclass(frozen=True, eq=False)
class FeatureFiles:
    model: ModelFile
    official: dict[str, Path] = field(default_factory=dict)  # each feature's folder
    arrays: dict[str, ClipArrays] = field(default_factory=dict)

    def __bool__(self) -> bool:
        return bool(self.official or self.arrays)

    def clip_names(self) -> list[str]:
        """Every clip that has files."""
        stems = set[str]().union(*(official_ids(name, folder) for name, folder in self.official.items()))
        return [f"{stem}.webm" for stem in sorted(stems)] or sorted(next(iter(self.arrays.values())).names)

    def read(self, clips: Sequence[str]) -> list[dict[str, np.ndarray] | ClipError]:
        """Each clip's features, or why it cannot be scored. Beside a video, it can do without them."""
        keys = {name: arrays.keys_of(clips) for name, arrays in self.arrays.items()}
        found: list[dict[str, np.ndarray] | ClipError] = []
        for clip in clips:
            try:
                found.append(self._read_one(clip, keys))
            except ClipError as error:
                found.append(error)
        for name, folder in self.official.items():
            if not any("damaged" in str(one) if isinstance(one, ClipError) else name in one for one in found):
                raise VimemError(f"{folder} holds no {name} file for any of these clips, such as {clips[0]}")
        return found

    def _read_one(self, clip: str, keys: dict[str, dict[str, str]]) -> dict[str, np.ndarray]:
        found = {name: read_official(name, folder, clip) for name, folder in self.official.items()}
        for name, arrays in self.arrays.items():
            key = keys[name].get(clip)
            found[name] = None if key is None else arrays.read_as(key, self.model.architecture.shape_of(name))
        lacking = [name for name, values in found.items() if values is None]
        if lacking and not self.model.features_from("video"):
            name = lacking[0]
            raise ClipError(
                f"it has no official {name} file" if name in self.official else f"it has no array of {name}"
            )
        return {name: values for name, values in found.items() if values is not None}


def open_feature_files(model: ModelFile, features: Features, found: Mapping[str, Path] | None = None) -> FeatureFiles:
    """`found` holds official folders that are known already."""
    wanted, own = model.features_from("official"), model.features_from("arrays")
    folders, arrays = {name: folder for name, folder in (found or {}).items() if name in wanted}, {}
    for name, path in _named_paths(model, features):
        if not (wanted or own):
            log.warning("This model reads no feature files, so %s is not used.", path)
        elif name or (own and (not wanted or holds_arrays(path))):
            name = name or (own[0] if len(own) == 1 else path.stem)
            if name not in own or name in arrays:
                raise VimemError(f"{path}: say which of {', '.join(own)} it holds, as in --features {own[0]}={path}")
            arrays[name] = ClipArrays(path)
        elif here := {name: folder for name, folder in find_official(path).items() if name in wanted}:
            folders |= here
        else:
            raise VimemError(f"{path} holds no {' or '.join(wanted)} files, which {model.path} was trained with")

    if missing := [name for name in (*wanted, *own) if name not in folders | arrays]:
        if missing[0] in wanted and not model.features_from("video"):
            raise VimemError(
                f"{model.path} was trained on official feature files and no videos, and {', '.join(missing)} is not "
                "given. Features computed from a video are not the same numbers, so name the clips' files with "
                "--features DIR."
            )
        if not model.features_from("video"):
            raise VimemError(f"{model.path} was trained on arrays and no videos: add --features {missing[0]}=FILE")
        for name in set(missing) & set(own):
            log.warning(
                "This model also reads the arrays %s, and scores less well without --features %s=FILE.", name, name
            )
    return FeatureFiles(model, folders, arrays)


def feature_paths(model: ModelFile, features: Features) -> list[Path]:
    return [path for _, path in _named_paths(model, features)]


def _named_paths(model: ModelFile, features: Features) -> list[tuple[str, Path]]:
    own = model.features_from("arrays")
    if isinstance(features, Mapping):
        if unknown := [name for name in features if name not in own]:
            raise VimemError(f"{model.path} reads no arrays called {unknown[0]}; it reads {', '.join(own) or 'none'}")
        return [(name, named_path(path, "features")) for name, path in features.items()]
    pairs: list[tuple[str, Named]] = []
    for item in [features] if isinstance(features, str | os.PathLike) else features or ():
        name, equals, path = os.fspath(item).partition("=")
        pairs.append((name, path) if equals and name in own else ("", item))
    return [(name, named_path(path, "features")) for name, path in pairs]
