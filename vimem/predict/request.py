"""What the user asked to have scored, as a list of clips with their optional inputs."""

import logging
import os
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from vimem.cache import key_of
from vimem.data.captions import captions_for
from vimem.data.folders import Clip, find_clips
from vimem.data.official import find_official, official_ids, read_official
from vimem.errors import ClipError, VimemError
from vimem.model.file import ModelFile
from vimem.predict.frames import as_source, is_in_memory
from vimem.results import ClipScore
from vimem.video.frames import Source

log = logging.getLogger(__name__)

Clips = Any  # a file, a folder, an array, a tensor or a PIL image, or an iterable of any of these
Captions = str | os.PathLike[str] | Mapping[str, str | tuple[str, ...]] | None


@dataclass(frozen=True, eq=False)
class Request:
    name: str
    source: Source
    captions: tuple[str, ...] = ()
    official: dict[str, np.ndarray] = field(default_factory=dict)
    fault: str = ""  # why it cannot be scored, where that is known before reading it

    @property
    def caption(self) -> str:
        return " / ".join(self.captions)

    @property
    def inputs_key(self) -> str:
        """Stands for what the model is given beside the clip."""
        return key_of(self.captions, {name: values.tolist() for name, values in self.official.items()})

    def failed(self, error: str) -> ClipScore:
        return ClipScore(file=self.name, caption=self.caption, error=error)


def named_path(name: str | os.PathLike[str], what: str) -> Path:
    if not os.fspath(name):  # as an unset variable leaves it; Path would take it for the current folder
        raise VimemError(f"an empty name was given for the {what}")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for a file such as ~draft.mp4)


def is_single(clips: Clips) -> bool:
    return isinstance(clips, str | os.PathLike) or is_in_memory(clips)


def make_requests(
    model: ModelFile, clips: Clips, captions: Captions, features: str | os.PathLike[str] | None
) -> list[Request]:
    folders = _named_folders(model, features)
    sources = _sources(model, clips, folders)
    if not sources:
        raise VimemError("name at least one file or folder to score")
    texts = _captions(model, [source.name for source in sources], captions)
    requests = [
        with_official(model, replace(source, captions=text), folders)
        for source, text in zip(sources, texts, strict=True)
    ]
    for name, folder in folders.items():
        if not any(name in request.official or "damaged" in request.fault for request in requests):
            raise VimemError(f"{folder} holds no {name} file for any of these clips, such as {requests[0].name}")
    return requests


def with_official(model: ModelFile, request: Request, folders: dict[str, Path]) -> Request:
    official, fault = {}, request.fault
    for name, folder in folders.items():
        try:
            if (values := read_official(name, folder, request.name)) is not None:
                official[name] = values
            elif not model.features_from("video"):
                fault = f"it has no official {name} file"
        except ClipError as error:
            fault = str(error)
    return replace(request, official=official, fault=fault)


def official_folders(model: ModelFile, found: dict[str, Path], root: Path) -> dict[str, Path]:
    """Those of the folders found under `root` that the model reads. Beside a video, it can do without them."""
    wanted = model.features_from("official")
    if (missing := [name for name in wanted if name not in found]) and not model.features_from("video"):
        raise VimemError(f"{root} holds no {' or '.join(missing)} files, which {model.path} was trained with")
    return {name: found[name] for name in wanted if name in found}


def _sources(model: ModelFile, clips: Clips, folders: dict[str, Path]) -> list[Request]:
    """In the order given. Frames in memory are called "frames", and in a list "frames[2]" by their place in it."""
    if is_in_memory(clips):
        return [_in_memory("frames", clips)]
    listed = list(clips) if isinstance(clips, Iterable) and not is_single(clips) else [clips]
    if unknown := [clip for clip in listed if not is_single(clip)]:
        raise VimemError(f"a clip is a path, an array, a tensor or a PIL image, not {type(unknown[0]).__name__}")
    find = find_clips if model.features_from("video") or not folders else partial(_clips_by_name, folders=folders)
    if not listed:
        return [Request(clip.name, clip.path) for clip in find([])]
    requests = []
    for in_memory, places in groupby(range(len(listed)), lambda place: is_in_memory(listed[place])):
        if in_memory:
            requests += [_in_memory(f"frames[{place}]", listed[place]) for place in places]
        else:
            paths = [named_path(listed[place], "file or folder to score") for place in places]
            requests += [Request(clip.name, clip.path) for clip in find(paths)]
    return requests


def _in_memory(name: str, clip: Any) -> Request:
    try:
        return Request(name, as_source(clip))
    except ClipError as error:
        return Request(name, np.empty(0), fault=str(error))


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
    found = find_official(root := named_path(features, "features"))
    if not (folders := official_folders(model, found, root)):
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
    return captions_for(names, named_path(captions, "captions"))
