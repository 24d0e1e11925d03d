"""Short digests of data and of code."""

import ast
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
_DOCUMENTED = ast.Module | ast.ClassDef | ast.FunctionDef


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


def plugin_key(module: str) -> str | None:
    """The same for a user's module and all that it imports from its own package or folder. None if it has no file."""
    name = getattr(sys.modules.get(module), "__file__", None)
    if not (name and (file := Path(name)).is_file() and file.suffix == ".py"):
        return None
    root = file.absolute().parents[module.count(".") + (file.stem == "__init__")]  # which is on the import path
    installed = root.name in ("site-packages", "dist-packages")  # and so lies beside every other library
    trees, waiting = {}, [file.absolute()]
    while waiting:
        if (path := waiting.pop()) in trees:
            continue
        trees[path] = tree = ast.parse(path.read_bytes())
        for node in ast.walk(tree):
            if isinstance(node, _DOCUMENTED) and ast.get_docstring(node) is not None:
                del node.body[0]
            for imported in _imported_paths(node, path, root):
                own = not installed or imported.is_relative_to(root / module.partition(".")[0])
                if own and not imported.is_relative_to(PACKAGE) and (found := _module_file(imported)):
                    waiting.append(found)
    return key_of(sorted(map(ast.unparse, trees.values())))


def _imported_paths(node: ast.AST, file: Path, root: Path) -> list[Path]:
    """Where the modules that an import names would lie, less their suffix."""
    if isinstance(node, ast.Import):
        return [root.joinpath(*alias.name.split(".")) for alias in node.names]
    if isinstance(node, ast.ImportFrom):
        parent = (file.parents[node.level - 1] if node.level else root).joinpath(*(node.module or "").split("."))
        return [parent, *(parent / alias.name for alias in node.names)]
    return []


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
    return _module_file(PACKAGE.joinpath(*parts)) if package == "vimem" else None


def _module_file(path: Path) -> Path | None:
    return next(filter(Path.is_file, (path.with_name(f"{path.name}.py"), path / "__init__.py")), None)
