"""Short digests of data and of code."""

import ast
import json
import sys
from pathlib import Path
from typing import Any

import xxhash

from vimem.packaged import PACKAGE

Parsed = dict[str, tuple[str, str, list[str]]]  # module -> digests of its text and of its code, and its imports


def key_of(*parts: Any) -> str:
    """A short name for plain data that differs whenever the data does."""
    return xxhash.xxh3_64_hexdigest(json.dumps(parts, sort_keys=True, default=repr).encode())


def code_key(modules: list[str], parsed: Parsed) -> str:
    """A key for these modules and all of vimem that they import, which comments and docstrings do not change.

    Parsing is slow, so what is learnt is added to `parsed`, for the next call.
    """
    digests, waiting = {}, list(modules)
    while waiting:
        if (module := waiting.pop()) not in digests and (path := _source_file(module)):
            text = path.read_bytes()
            if parsed.get(module, ("",))[0] != (text_digest := xxhash.xxh3_64_hexdigest(text)):
                parsed[module] = (text_digest, *_parse(text))
            _, digests[module], imports = parsed[module]
            waiting += imports
    return key_of(digests)


def _source_file(module: str) -> Path | None:
    package, *parts = module.split(".")
    if package != "vimem":
        return Path(file) if (file := getattr(sys.modules.get(module), "__file__", None)) else None
    path = PACKAGE.joinpath(*parts)
    return next(filter(Path.is_file, (path / "__init__.py", path.with_name(f"{path.name}.py"))), None)


def _parse(text: bytes) -> tuple[str, list[str]]:
    tree, imports = ast.parse(text), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Import):
            imports += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):  # each name may be a module too
            imports += [str(node.module), *(f"{node.module}.{alias.name}" for alias in node.names)]
        elif isinstance(node, ast.Module | ast.ClassDef | ast.FunctionDef) and ast.get_docstring(node):
            del node.body[0]
    return key_of(ast.unparse(tree)), [name for name in imports if name.startswith("vimem.") and _source_file(name)]
