"""Read a user's precomputed features: an .npz file or a folder of .npy files, with an array for each clip."""

import zipfile
import zlib
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from vimem.data.folders import printable, walk
from vimem.data.matching import match_names, some
from vimem.errors import ClipError, VimemError

STEPS = 10  # an array per frame is brought to this many
MAX_ARRAY_BYTES = 256 * 2**20
MAX_WIDTH = 200_000
HOW_TO_SAVE = "numpy.savez(FILE, **{'clip.mp4': array, ...})"


class ClipArrays:
    """Each array is read only when it is asked for. None is ever unpickled."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._members: dict[str, Path | zipfile.ZipInfo]
        if path.is_dir():
            files = {file.relative_to(path).as_posix(): file for file in walk(path) if file.is_file()}
            self._members = {printable(name[:-4]): file for name, file in files.items() if _is_npy(name)}
        elif not path.is_file():
            raise VimemError(f"{path}: there is no such file or folder of features")
        else:
            try:
                self._archive = zipfile.ZipFile(path)
            except zipfile.BadZipFile as error:
                raise VimemError(f"{path} is no .npz file, or it is cut short; write one with {HOW_TO_SAVE}") from error
            self._members = {one.filename[:-4]: one for one in self._archive.infolist() if _is_npy(one.filename)}
        if not self._members:
            raise VimemError(f"{path} holds no .npy arrays")

    @property
    def names(self) -> list[str]:
        return list(self._members)

    def keys_of(self, clips: Sequence[str]) -> dict[str, str]:
        """The name of each clip's array, for the clips that have one."""
        if not (matches := match_names(clips, self._members, self.path)):
            raise VimemError(
                f"no array in {self.path} is named for a clip: it holds {some(self.names)}; the clips are "
                f"{some(clips)}. Save an array under each clip's name, as with {HOW_TO_SAVE}."
            )
        return matches

    def read(self, key: str) -> np.ndarray:
        """(D,) float32, or (10, D) from an array with a row per frame."""
        member = self._members[key]
        try:
            if (member.stat().st_size if isinstance(member, Path) else member.file_size) > MAX_ARRAY_BYTES:
                raise ValueError(f"it is larger than {MAX_ARRAY_BYTES >> 20} MiB")
            with member.open("rb") if isinstance(member, Path) else self._archive.open(member) as file:
                return _as_feature(np.lib.format.read_array(file, allow_pickle=False))
        except (ValueError, OSError, EOFError, MemoryError, zipfile.BadZipFile, zlib.error) as error:
            raise ClipError(f"the array {key} of {self.path} cannot be used: {str(error)[:150]}") from error

    def read_as(self, key: str, shape: tuple[int, ...]) -> np.ndarray:
        """In the shape that a model has learnt from. An array for the whole clip serves for each of its frames."""
        if (array := self.read(key)).shape[-1] != shape[-1]:
            raise ClipError(f"the array {key} of {self.path} has {array.shape[-1]} numbers, not {shape[-1]}")
        return array.mean(0) if array.ndim > len(shape) else np.broadcast_to(array, shape)


def holds_arrays(path: Path) -> bool:
    return not path.is_dir() or any(_is_npy(file.name) for file in walk(path))


def _is_npy(name: str) -> bool:
    return name.lower().endswith(".npy") and not name.rpartition("/")[2].startswith("._")  # which macOS adds


def _as_feature(array: np.ndarray) -> np.ndarray:
    if array.dtype.kind not in "biuf" or not array.size:
        raise ValueError(f"it must hold real numbers, and is {array.dtype} of shape {array.shape}")
    if array.ndim > 2:  # such as (1, frames, D) from a batch of one, or (D, 1, 1) from a pooling layer
        array = array.squeeze()
    frames = array.reshape(len(array) if array.ndim > 1 else 1, -1)
    if frames.shape[1] > MAX_WIDTH:
        raise ValueError(f"it has {frames.shape[1]:,} numbers for a clip or a frame; the limit is {MAX_WIDTH:,}")
    if not (np.abs(frames) <= np.finfo(np.float32).max).all():
        raise ValueError("it holds a number that is not finite")
    if len(frames) == 1:
        return frames[0].astype(np.float32)
    # Each step is the mean of the frames that its tenth of the clip covers.
    edges = np.linspace(0, len(frames), STEPS + 1)
    covered = (edges[:, None] - np.arange(len(frames))).clip(0, 1)
    return (np.diff(covered, axis=0) * STEPS / len(frames) @ frames).astype(np.float32)
