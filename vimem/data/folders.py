"""Find the videos and images among the files and folders that a user names."""

import logging
import os
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from vimem.data.matching import some
from vimem.data.sheets import TABLE_SUFFIXES
from vimem.errors import VimemError
from vimem.video.signatures import starts_as_media
from vimem.video.suffixes import MEDIA_SUFFIXES, OTHER_MEDIA_SUFFIXES, SOUND_AND_SIDECAR_SUFFIXES

log = logging.getLogger(__name__)

_CLUTTER = frozenset(
    {"$RECYCLE.BIN", "@eaDir", "System Volume Information", "Thumbs.db", "__MACOSX", "desktop.ini", "lost+found"}
)


@dataclass(frozen=True)
class Clip:
    name: str  # relative to the folder given, or as typed for a file
    path: Path


def printable(name: str) -> str:
    r"""A file name that is safe to store as text: a byte that is not UTF-8 becomes an escape such as \xe9."""
    return name.encode(errors="surrogateescape").decode(errors="backslashreplace")


def find_clips(paths: Sequence[Path]) -> list[Clip]:
    """Every file named, in that order, and every video and image in the folders, by name.

    What cannot be opened is listed too, so that it gets an error row.
    """
    clips: dict[Path, Clip] = {}
    for path in paths:
        if path.is_dir():
            found = _clips_in(path)
        elif os.path.lexists(path):
            found = [Clip(printable(path.as_posix()), path)]
        else:
            raise VimemError(f"{path} does not exist")
        for clip in found:
            clips.setdefault(clip.path.absolute(), clip)
    distinct = list(clips.values())
    if len({clip.name for clip in distinct}) < len(distinct):
        distinct = [Clip(printable(clip.path.as_posix()), clip.path) for clip in distinct]
    return distinct


def _clips_in(folder: Path) -> list[Clip]:
    clips, passed_over = [], []
    for path in walk(folder):
        name, suffix = printable(path.relative_to(folder).as_posix()), path.suffix.lower()
        # A broken link with no suffix may stand for a whole folder, on a disk that is not there.
        if os.path.isdir(path) or not (suffix or os.path.exists(path)) or _is_media(path):  # noqa: PTH110, PTH112
            clips.append(Clip(name, path))
        elif suffix not in TABLE_SUFFIXES:
            passed_over.append(name)
    if not clips:
        raise VimemError(f"{folder} holds no videos or images; looked for {' '.join(sorted(MEDIA_SUFFIXES))}")
    if passed_over:
        log.info("Files in %s that are not videos or images (%d): %s", folder, len(passed_over), some(passed_over))
    return sorted(clips, key=lambda clip: clip.name)


def _is_media(path: Path) -> bool:
    """By its suffix, or by how it starts if the suffix is missing or unknown."""
    suffix = path.suffix.lower()
    if suffix in MEDIA_SUFFIXES or suffix in OTHER_MEDIA_SUFFIXES:
        return True
    if suffix in SOUND_AND_SIDECAR_SUFFIXES:
        return False
    try:
        return path.is_file() and starts_as_media(path)  # opening a pipe could wait for ever
    except OSError:
        return not suffix


def walk(root: Path, skip: Callable[[Path], bool] = lambda folder: False) -> Iterator[Path]:
    """The files below `root` that are not hidden, and the folders that cannot be listed. Links are followed once."""
    folders = deque([root])
    seen = set(root.resolve().parents)  # a link to any of these is a loop
    while folders:
        folder = folders.popleft()
        if (real := folder.resolve()) in seen:
            continue
        seen.add(real)
        try:
            entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        except OSError as error:
            if folder == root:
                raise VimemError(f"cannot read {root}: {error.strerror}") from error
            yield folder
            continue
        for entry in entries:
            if entry.name.startswith((".", "~$")) or entry.name in _CLUTTER:
                continue
            path = folder / entry.name
            if entry.is_symlink() and os.path.isdir(path):  # noqa: PTH112
                if not skip(path):
                    folders.append(path)  # last, so that a folder goes by its own name rather than a link's
            elif not entry.is_dir(follow_symlinks=False):
                yield path
            elif not skip(path):
                folders.appendleft(path)
