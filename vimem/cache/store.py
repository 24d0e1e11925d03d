"""The cache's files. An entry lies at KIND-MODULE-CODE/SETTINGS/KEY, where CODE is the digest of MODULE's code."""

import hashlib
import json
import logging
import math
import os
import shutil
import stat
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
import safetensors.numpy
import xxhash

from vimem.cache.keys import code_key, key_of
from vimem.errors import ClipError, VimemError
from vimem.output import whole_file

log = logging.getLogger(__name__)

Arrays = dict[str, np.ndarray]
Entry = dict[str, Any]  # arrays and strings

CHECK_BYTES = 8
TEXT = ":text"  # ends the stored name of a string
EXTRACTION = "vimem.extraction.cached"  # every entry depends on how clips are read, as well as on its own module
CODE_INDEPENDENT = ("demo", "digests")  # folders that no release makes stale
GRACE_S = 7 * 24 * 3600  # another installation may share the cache, so a stale folder stays while it is in use


class Cache:
    """A checksummed file per entry, renamed into place, so processes can share it even over a network file system."""

    def __init__(self) -> None:
        self.root = Path(os.environ.get("VIMEM_CACHE") or platformdirs.user_cache_dir("vimem")).expanduser()
        self.entries = self.root / "vimem-entries"
        self.write_error: Exception | None = None
        self._used: set[str] = set()

    def namespace(self, kind: str, module: str, *settings: Any) -> str:
        """Where the results of a module's code with these settings are kept. The one rule for all entries."""
        return f"{kind}-{module}-{code_key(module, EXTRACTION)}/{key_of(settings)}"

    def has(self, namespace: str, key: str) -> bool:
        return os.path.exists(self.entries / namespace / key)  # noqa: PTH110 (False, too, where it may not be read)

    def get(self, namespace: str, key: str) -> Entry | None:
        """The entry, or None if it is missing or damaged."""
        try:
            data = (self.entries / namespace / key).read_bytes()
        except OSError:
            return None
        check, body = data[:CHECK_BYTES], data[CHECK_BYTES:]
        if check != _checksum(namespace, key, body):
            return None
        self._mark_used(namespace)
        return {
            name.removesuffix(TEXT): array.tobytes().decode() if name.endswith(TEXT) else array
            for name, array in safetensors.numpy.load(body).items()
        }

    def get_row(self, namespace: str, key: str, name: str, row: int) -> np.ndarray:
        """One row of a 16-bit array, without reading the rest of an entry that `get` has found intact."""
        try:
            with (self.entries / namespace / key).open("rb") as file:
                file.seek(CHECK_BYTES)
                array = json.loads(file.read(int.from_bytes(file.read(8), "little")))[name]  # safetensors' header
                count = math.prod(shape := array["shape"][1:])
                return np.fromfile(file, "<f2", count, offset=array["data_offsets"][0] + 2 * count * row).reshape(shape)
        except (OSError, ValueError) as error:
            raise VimemError(f"the cache in {self.root} was cleared while it was in use; run this again") from error

    def put(self, namespace: str, key: str, entry: Entry) -> None:
        """Store an entry. A full or read-only cache costs time on the next run, and nothing else."""
        arrays = {}
        for name, value in entry.items():
            if isinstance(value, str):
                name, value = name + TEXT, np.frombuffer(value.encode(errors="backslashreplace"), np.uint8)
            arrays[name] = np.asarray(value, order="C")
        body = safetensors.numpy.save(arrays)
        try:
            (self.entries / namespace).mkdir(parents=True, exist_ok=True)
            with whole_file(self.entries / namespace / key) as draft:
                draft.write_bytes(_checksum(namespace, key, body) + body)
            self._mark_used(namespace)
        except (OSError, VimemError) as error:
            if self.write_error is None:
                log.warning("The cache in %s cannot be written, so this work will not be kept: %s", self.root, error)
            self.write_error = error

    def delete(self, namespace: str) -> None:
        shutil.rmtree(self.entries / namespace, ignore_errors=True)

    def folders(self) -> list[Path]:
        return sorted(self.entries.glob("*/"))

    def is_stale(self, folder: Path) -> bool:
        """Whether other code than this installation's wrote it, so that it will not be read."""
        module, _, code = folder.name.partition("-")[2].partition("-")
        return folder.name not in CODE_INDEPENDENT and code != code_key(module, EXTRACTION)

    def prune(self, unused_s: float = GRACE_S) -> None:
        """Delete the stale folders that have not been used for this long."""
        for folder in self.folders():
            with suppress(OSError):  # another process may be pruning too
                if time.time() - folder.stat().st_mtime >= unused_s and self.is_stale(folder):
                    self.delete(folder.name)

    def content_key(self, path: Path) -> str:
        """A digest of the file's bytes. The file is read again only once the file system says that it changed."""
        status, name = path.stat(), key_of(str(path.absolute()))
        stamp = key_of(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        if (known := self.get("digests", name)) and known["stamp"] == stamp:
            return known["digest"]
        with path.open("rb") as file:
            digest = hashlib.file_digest(file, xxhash.xxh3_128).hexdigest()  # type: ignore[arg-type]
        self.put("digests", name, {"stamp": stamp, "digest": digest})
        return digest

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

    def _mark_used(self, namespace: str) -> None:
        if (folder := namespace.partition("/")[0]) not in self._used:
            self._used.add(folder)
            with suppress(OSError):
                os.utime(self.entries / folder)


def _checksum(namespace: str, key: str, body: bytes) -> bytes:
    # Seeded with the entry's name, so that an entry copied over another does not pass for it.
    return xxhash.xxh3_64_digest(body, seed=xxhash.xxh3_64_intdigest(f"{namespace}/{key}".encode()))
