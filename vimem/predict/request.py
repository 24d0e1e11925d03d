"""What the user asked to have scored, as a list of clips with their optional inputs."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from vimem.data.captions import captions_for, read_captions
from vimem.data.folders import Clip, find_clips
from vimem.data.official import find_official, official_ids, read_official
from vimem.errors import ClipError, VimemError
from vimem.model.file import ModelFile

log = logging.getLogger(__name__)

Clips = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | np.ndarray
Captions = str | os.PathLike[str] | Mapping[str, str | tuple[str, ...]] | None


@dataclass(frozen=True, eq=False)
class Request:
    name: str
    source: Path | np.ndarray
    captions: tuple[str, ...] = ()
    official: dict[str, np.ndarray] = field(default_factory=dict)
    fault: str = ""  # why it cannot be scored, where that is known before reading it


def make_requests(
    model: ModelFile, clips: Clips, captions: Captions, features: str | os.PathLike[str] | None
) -> list[Request]:
    folders = _named_folders(model, features)
    if isinstance(clips, np.ndarray):
        sources: list[tuple[str, Path | np.ndarray]] = [("frames", clips)]
    else:
        paths = [Path(path) for path in ([clips] if isinstance(clips, str | os.PathLike) else clips)]
        found = find_clips(paths) if model.features_from("video") or not folders else _clips_by_name(paths, folders)
        sources = [(clip.name, clip.path) for clip in found]
    if not sources:
        raise VimemError("name at least one file or folder to score")
    texts = _captions(model, [name for name, _ in sources], captions)
    requests = [
        with_official(model, Request(*source, text), folders) for source, text in zip(sources, texts, strict=True)
    ]
    for name, folder in folders.items():
        if not any(name in request.official or "damaged" in request.fault for request in requests):
            raise VimemError(f"{folder} holds no {name} file for any of these clips, such as {requests[0].name}")
    return requests


def with_official(model: ModelFile, request: Request, folders: dict[str, Path]) -> Request:
    official, fault = {}, ""
    for name, folder in folders.items():
        try:
            if (values := read_official(name, folder, request.name)) is not None:
                official[name] = values
            elif not model.features_from("video"):
                fault = f"it has no official {name} file"
        except ClipError as error:
            fault = str(error)
    return Request(request.name, request.source, request.captions, official, fault)


def official_folders(model: ModelFile, found: dict[str, Path], root: Path) -> dict[str, Path]:
    """Those of the folders found under `root` that the model reads. Beside a video, it can do without them."""
    wanted = model.features_from("official")
    if (missing := [name for name in wanted if name not in found]) and not model.features_from("video"):
        raise VimemError(f"{root} holds no {' or '.join(missing)} files, which {model.path} was trained with")
    return {name: found[name] for name in wanted if name in found}


def _named_folders(model: ModelFile, features: str | os.PathLike[str] | None) -> dict[str, Path]:
    wanted = model.features_from("official")
    if features is None:
        if wanted and not model.features_from("video"):
            raise VimemError(
                f"{model.path} was trained on official feature files ({', '.join(wanted)}) and no videos. Features "
                "computed from a video are not the same numbers, so name the clips' files with --features DIR."
            )
        return {}
    if not wanted:
        log.warning("This model reads no official features, so %s is not used.", features)
        return {}
    found = find_official(Path(features))
    if not (folders := official_folders(model, found, Path(features))):
        raise VimemError(f"{features} holds no {' or '.join(wanted)} files, which {model.path} was trained with")
    return folders


def _clips_by_name(paths: list[Path], folders: dict[str, Path]) -> list[Clip]:
    """A model of official files needs only names. With no videos to give them, it takes every clip that has files."""
    if paths and not any(path.is_dir() for path in paths):
        return [Clip(str(path), path) for path in paths]
    try:
        if paths:
            return find_clips(paths)
    except VimemError:
        if not all(path.is_dir() for path in paths):
            raise
    stems = set[str]().union(*(official_ids(name, folder) for name, folder in folders.items()))
    return [Clip(f"{stem}.webm", Path(f"{stem}.webm")) for stem in sorted(stems)]


def _captions(model: ModelFile, names: list[str], captions: Captions) -> list[tuple[str, ...]]:
    if captions is None:
        return [()] * len(names)
    if not model.features_from("captions"):
        log.warning("This model reads no captions, so they do not change its scores.")
    if isinstance(captions, Mapping):
        return captions_for(
            names, {name: (text,) if isinstance(text, str) else text for name, text in captions.items()}
        )
    return captions_for(names, read_captions(Path(captions)))
