"""Arrays on disk, found by a clip's content and by the definition of what was computed from it."""

import hashlib
import json
import logging
import os
import stat
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
import xxhash

from vimem.errors import ClipError, VimemError
from vimem.output import whole_file

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]
CHECK_BYTES = 8


def key_of(*parts: Any) -> str:
    """A short name for plain data that differs whenever the data does."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True, default=repr).encode())


class Cache:
    """A checksummed file per entry, renamed into place, so processes can share it even over a network file system."""

    def __init__(self) -> None:
        self.root = Path(os.environ.get("VIMEM_CACHE") or platformdirs.user_cache_dir("vimem")).expanduser()
        self.entries = self.root / "vimem-entries"
        self.write_error: Exception | None = None

    def get(self, shelf: str, key: str) -> Arrays | None:
        """The entry, or None if it is missing or damaged."""
        try:
            data = (self.entries / f"{shelf}/{key}").read_bytes()
        except OSError:
            return None
        check, body = data[:CHECK_BYTES], data[CHECK_BYTES:]
        return safetensors.numpy.load(body) if check == _checksum(shelf, key, body) else None

    def put(self, shelf: str, key: str, arrays: Arrays) -> None:
        """Store an entry. A full or read-only cache costs time on the next run, and nothing else."""
        body = safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})
        try:
            (self.entries / shelf).mkdir(parents=True, exist_ok=True)
            with whole_file(self.entries / shelf / key) as draft:
                draft.write_bytes(_checksum(shelf, key, body) + body)
        except (OSError, VimemError) as error:
            if self.write_error is None:
                log.warning("The cache in %s cannot be written, so this work will not be kept: %s", self.root, error)
            self.write_error = error

    def content_key(self, path: Path) -> str:
        """A digest of the file's bytes. The file is read again only once the file system says that it changed."""
        status = path.stat()
        stamp = key_of(str(path.absolute()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if known := self.get("files", stamp):
            return known["digest"].tobytes().hex()
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_128).digest()  # type: ignore[arg-type]
        self.put("files", stamp, {"digest": np.frombuffer(digest, np.uint8)})
        return digest.hex()

    def clip_key(self, path: Path) -> str:
        try:
            if not stat.S_ISREG(path.stat().st_mode):  # reading a pipe would never end
                raise ClipError("it is a folder that cannot be listed" if path.is_dir() else "it is not a regular file")
            return self.content_key(path)
        except OSError as error:
            raise ClipError(f"it cannot be read: {error.strerror}") from error

    def still_holds(self, path: Path, key: str) -> bool:
        """Whether a clip is as it was, so that what was computed since may be stored under its key."""
        with suppress(ClipError):
            return self.clip_key(path) == key
        return False


def _checksum(shelf: str, key: str, body: bytes) -> bytes:
    # Seeded with the entry's name, so that an entry copied over another does not pass for it.
    return xxhash.xxh3_64_digest(body, seed=xxhash.xxh3_64_intdigest(f"{shelf}/{key}".encode()))
