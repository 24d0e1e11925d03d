"""Write results so that no file is ever half there."""

import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from vimem.errors import VimemError


@contextmanager
def whole_file(path: Path) -> Iterator[Path]:
    """Yield a draft to write to, which replaces `path` only once the block has ended well."""
    target = path.resolve()  # write through a symbolic link, not over it
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    try:
        yield draft
        draft.replace(target)
    except OSError as error:
        raise VimemError(f"cannot write {path}: {error.strerror or error}") from error
    finally:
        draft.unlink(missing_ok=True)


def check_outputs(outputs: Iterable[Path], inputs: Iterable[Path] = ()) -> None:
    """Refuse, before the work starts, an output that cannot be written or would replace an input or another output."""
    inputs, seen = list(inputs), set()
    for path in outputs:
        if path.resolve() in seen:
            raise VimemError(f"{path} is named for two outputs; give each its own file")
        seen.add(path.resolve())
        if path.exists():
            if not path.is_file():
                raise VimemError(f"cannot write {path}: it is not a regular file")
            if any(source.exists() and path.samefile(source) for source in inputs):
                raise VimemError(f"{path} is one of the inputs; choose another name for the output")
            if not os.access(path, os.W_OK):
                raise VimemError(f"cannot write {path}: the file is read-only")
        probe = path.resolve().with_name(f".{secrets.token_hex(8)}.part")
        try:
            probe.parent.mkdir(parents=True, exist_ok=True)
            probe.touch()
            probe.unlink()
        except OSError as error:
            raise VimemError(f"cannot write {path}: {error.strerror}") from error
