"""Show what the cache holds, and the space that it takes on the disk."""

import argparse
import shutil
from collections import Counter
from contextlib import suppress
from pathlib import Path

from vimem.cache import Cache
from vimem.cache.store import GRACE_S
from vimem.errors import as_command

STALE = "stale, from other code"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vimem.cache", description=__doc__)
    parser.add_argument("--prune", action="store_true", help="delete the stale entries now, and not after a week")
    parser.add_argument("--clear", action="store_true", help="delete every entry; other files in the folder stay")
    args = parser.parse_args()
    with as_command():
        cache = Cache()
        cache.prune(0 if args.prune else GRACE_S)
        files: Counter[str] = Counter()
        size_bytes: Counter[str] = Counter()
        for folder in cache.folders():
            kind = STALE if cache.is_stale(folder) else folder.name.partition("-")[0]
            for path in (folder, *folder.rglob("*")):
                files[kind] += path.is_file()
                size_bytes[kind] += _disk_bytes(path)
        print(cache.root)
        for kind in sorted(files):
            print(f"  {kind:<24}{files[kind]:>9,} entries{size_bytes[kind] / 1e6:>11,.1f} MB")
        print(f"  {'in all':<24}{files.total():>9,} entries{size_bytes.total() / 1e6:>11,.1f} MB")
        if args.clear and cache.entries.exists():
            shutil.rmtree(cache.entries)
            print("Cleared.")


def _disk_bytes(path: Path) -> int:
    """A small file takes a whole block. Windows does not say how many."""
    with suppress(FileNotFoundError):  # a draft, which a running job has since renamed
        status = path.lstat()
        return status.st_blocks * 512 if hasattr(status, "st_blocks") else status.st_size
    return 0


if __name__ == "__main__":
    main()
