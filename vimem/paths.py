"""Read the paths that users name, and keep their folders out of the files that people share."""

import os
import re
from pathlib import Path, PurePath
from typing import Any

from vimem.errors import VimemError

_BEFORE = r"""[\s=:,'"(\[{]"""  # what can stand before a path, in a sentence or in an override
_POSIX_ROOT = r"(?:(?!(?<=:)//\w)/|~[\w.-]*/|(?:\./)?\.\./)"  # the "//host" of an address is none
_WINDOWS_ROOT = r"(?:[A-Za-z]:[\\/]|\\\\|(?:~|\.\.)\\)"
_UNTIL_NEXT = rf"(?:(?!{_BEFORE}(?:{_POSIX_ROOT}|{_WINDOWS_ROOT})).)*"  # a folder's name may hold spaces and commas
_NAME_FOLLOWS = r"""(?![\s/\\'",\]}]|$)"""
_FOLDERS = re.compile(
    rf"(?:^|(?<={_BEFORE}))(?:{_WINDOWS_ROOT}(?:{_UNTIL_NEXT}[\\/])?|{_POSIX_ROOT}(?:{_UNTIL_NEXT}/)?){_NAME_FOLLOWS}"
)


def named_path(name: str | os.PathLike[str], what: str) -> Path:
    if not os.fspath(name):  # as an unset variable leaves it; Path would take it for the current folder
        raise VimemError(f"an empty name was given for the {what}")
    return Path(os.path.expanduser(name))  # noqa: PTH111 (Path's own raises for a file such as ~draft.mp4)


def without_paths(value: Any) -> Any:
    """Plain data with each path that leads outside the working directory cut down to its last name.

    Paths are found in keys, values, sentences and overrides: "data.root=/home/ann/clips" gives "data.root=clips".
    A relative path such as "clips/a.mp4" says nothing about the machine, and stays.
    """
    if isinstance(value, dict):
        return {without_paths(key): without_paths(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return type(value)(map(without_paths, value))
    if isinstance(value, str | PurePath):
        home = rf"(?:^|(?<={_BEFORE})){re.escape(str(Path.home()))}[/\\]?(?![^'\",\]}}])"  # its last name is the user's
        return _FOLDERS.sub("", re.sub(home, "~", str(value)))
    return value
