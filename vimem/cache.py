"""Show what the cache holds, or clear it."""

import argparse
import shutil
from collections import Counter

from vimem.errors import as_command


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vimem.cache", description=__doc__)
    parser.add_argument("--clear", action="store_true", help="delete every entry; other files in the folder stay")
    args = parser.parse_args()
    with as_command():
        from vimem.features.cache import Cache

        cache = Cache()
        files: Counter[str] = Counter()
        size_bytes: Counter[str] = Counter()
        for path in cache.entries.rglob("*"):
            if path.is_file():
                kind = path.relative_to(cache.entries).parts[0].partition("-")[0]
                files[kind] += 1
                size_bytes[kind] += path.stat().st_size
        print(cache.root)
        for kind in sorted(files):
            print(f"  {kind:<20}{files[kind]:>9,} entries{size_bytes[kind] / 1e6:>11,.1f} MB")
        print(f"  {'in all':<20}{files.total():>9,} entries{size_bytes.total() / 1e6:>11,.1f} MB")
        if args.clear and cache.entries.exists():
            shutil.rmtree(cache.entries)
            print("Cleared.")


if __name__ == "__main__":
    main()
