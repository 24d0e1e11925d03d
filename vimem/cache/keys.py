"""Short digests of data and of code."""

import json
import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

import xxhash

from vimem.packaged import PACKAGE

# Parsing the package would add a third of a second to every start. The tests hold these to Python's own parser.
_TRIPLE_QUOTED = r'''"""(?:[^\\"]++|\\.|"(?!""))*+"""'''
_STRING = rf"""{_TRIPLE_QUOTED}|'''.*?'''|"(?:[^\\"\n]|\\.)*+"|'(?:[^\\'\n]|\\.)*+'"""
_COMMENT = re.compile(rf"({_STRING})|#[^\n]*", re.DOTALL)
_DOCSTRING = re.compile(rf"(?:\A\s*|(:\n) +)r?{_TRIPLE_QUOTED}(?=\n)", re.DOTALL)
_IMPORT = re.compile(r"(?:from|import) (vimem[\w.]*)(?: import (\([^)]*|.*))?")


def key_of(*parts: Any) -> str:
    """A short name for plain data that differs whenever the data does."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True, default=repr).encode())


@cache  # as the code that a process runs stays the same, whatever is edited since
def code_key(*modules: str) -> str:
    """A key for these modules and all of vimem that they import, which comments and docstrings do not change."""
    digests, waiting = {}, list(modules)
    while waiting:
        if (module := waiting.pop()) not in digests:
            digests[module], imports = _read_module(module)
            waiting += imports
    return key_of(digests)


def without_comments(source: str) -> str:
    """The code less its comments, docstrings and empty lines."""
    code = re.sub(r"\s+\n", "\n", _COMMENT.sub(r"\1", source))
    return re.sub(r"\n+", "\n", _DOCSTRING.sub(r"\1", code)).strip()


@cache
def _read_module(module: str) -> tuple[str, list[str]]:
    """The digest of its code, and the modules of vimem that it imports."""
    path = _source_file(module)
    code = without_comments(path.read_text(encoding="utf-8")) if path else ""
    imports = []
    for parent, names in _IMPORT.findall(code):  # each name may be a module too
        imports += [parent, *(f"{parent}.{name}" for name in re.findall(r"\b[a-z]\w*", names))]
    return key_of(code), [name for name in imports if name != "vimem" and _source_file(name)]


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != "vimem":
        return Path(file) if (file := getattr(sys.modules.get(module), "__file__", None)) else None
    path = PACKAGE.joinpath(*parts)
    return next(filter(Path.is_file, (path.with_name(f"{path.name}.py"), path / "__init__.py")), None)
