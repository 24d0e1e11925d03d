"""What the user asked to have scored, as a list of clips with their optional inputs."""

import logging
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np

from vimem.cache import key_of
from vimem.data.captions import captions_for, read_sentences, words
from vimem.data.folders import Clip, find_clips
from vimem.errors import ClipError, VimemError
from vimem.model.file import ModelFile
from vimem.paths import named_path
from vimem.predict.feature_files import FeatureFiles, Features, open_feature_files
from vimem.predict.frames import as_source, is_in_memory
from vimem.results import ClipScore
from vimem.video.frames import Cuts, Source

log = logging.getLogger(__name__)

Clips = Any  # a file, a folder, an array, a tensor or a PIL image, or an iterable of any of these
Captions = str | os.PathLike[str] | Mapping[str, str | Sequence[str]] | None


@dataclass(frozen=True, eq=False)
class Request:
    name: str
    source: Source
    captions: tuple[str, ...] = ()
    given: dict[str, np.ndarray] = field(default_factory=dict)  # its features from files
    fault: str = ""  # why it cannot be scored, where that is known before reading it
    cuts: Cuts = "find"  # where its shots are asked for

    @property
    def caption(self) -> str:
        return " / ".join(self.captions)

    @property
    def inputs_key(self) -> str:
        """Stands for what the model is given beside the clip."""
        return key_of(self.captions, {name: values.tobytes() for name, values in self.given.items()}, self.cuts)

    def failed(self, error: str) -> ClipScore:
        return ClipScore(file=self.name, caption=self.caption, error=error)


def is_single(clips: Clips) -> bool:
    return isinstance(clips, str | os.PathLike) or is_in_memory(clips)


def make_requests(model: ModelFile, clips: Clips, captions: Captions, features: Features) -> list[Request]:
    files = open_feature_files(model, features)
    if model.features_from("video"):
        if not (requests := as_requests(clips, find_clips)):
            raise VimemError("name at least one file or folder to score: this model looks at the video")
    elif files:
        requests = as_requests(clips, partial(_clips_by_name, files=files))
        requests = requests or [Request(name, Path(name)) for name in files.clip_names()]
    elif not (requests := as_requests(clips, partial(_clips_by_name, files=files))):
        if not captions:
            raise VimemError(f"{model.path} reads captions alone: name a table of them with --captions FILE")
        rows = _by_name(captions) if isinstance(captions, Mapping) else read_sentences(named_path(captions, "captions"))
        return [Request(name, Path(name), texts) for name, texts in rows.items()]
    texts = _captions(model, [request.name for request in requests], captions)
    return with_files([replace(one, captions=text) for one, text in zip(requests, texts, strict=True)], files)


def with_files(requests: list[Request], files: FeatureFiles) -> list[Request]:
    return [
        replace(request, fault=str(found)) if isinstance(found, ClipError) else replace(request, given=found)
        for request, found in zip(requests, files.read([request.name for request in requests]), strict=True)
    ]


def as_requests(clips: Clips, find: Callable[[list[Path]], list[Clip]]) -> list[Request]:
    """In the order given. Frames in memory are called "frames", and in a list "frames[2]" by their place in it."""
    if is_in_memory(clips):
        return [_in_memory("frames", clips)]
    listed = [] if clips is None else list(clips) if isinstance(clips, Iterable) and not is_single(clips) else [clips]
    if unknown := [clip for clip in listed if not is_single(clip)]:
        raise VimemError(f"a clip is a path, an array, a tensor or a PIL image, not {type(unknown[0]).__name__}")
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


def _clips_by_name(paths: list[Path], files: FeatureFiles) -> list[Clip]:
    """A model that reads no video needs only names. Folders with no videos to give them name no clips."""
    if not any(path.is_dir() for path in paths):
        return [Clip(str(path), path) for path in paths]
    try:
        return find_clips(paths)
    except VimemError:
        if not (files and all(path.is_dir() for path in paths)):
            raise
        return []


def _captions(model: ModelFile, names: list[str], captions: Captions) -> list[tuple[str, ...]]:
    if captions is None:
        return [()] * len(names)
    if not model.features_from("captions"):
        log.warning("This model reads no captions, so they do not change its scores.")
    return captions_for(
        names, _by_name(captions) if isinstance(captions, Mapping) else named_path(captions, "captions")
    )


def _by_name(captions: Mapping[str, str | Sequence[str]]) -> dict[str, tuple[str, ...]]:
    listed = {name: [texts] if isinstance(texts, str) else texts for name, texts in captions.items()}
    return {name: tuple(filter(words, texts)) for name, texts in listed.items()}
