"""Import the code that the user names: their own features, losses and the like."""

import importlib
import os
import sys
from collections.abc import Iterable
from pathlib import Path

from vimem.errors import VimemError

Plugins = str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None


def import_plugins(plugins: Plugins) -> None:
    """Each is a Python file, which becomes the module of its name, or a module that is installed or lies here."""
    if plugins is not None:
        _add_to_path(Path())  # as `python -m` does, which a command's own script does not
    for plugin in [plugins] if isinstance(plugins, str | os.PathLike) else plugins or ():
        path = Path(plugin).expanduser()
        if (is_file := path.suffix == ".py") and not path.is_file():
            raise VimemError(f"{plugin}: there is no such plugin file")
        _add_to_path(path.parent)
        try:
            module = importlib.import_module(path.stem if is_file else os.fspath(plugin))
        except Exception as error:
            raise VimemError(f"the plugin {plugin} cannot be imported: {type(error).__name__}: {error}") from error
        if is_file and not ((found := getattr(module, "__file__", None)) and path.samefile(found)):
            raise VimemError(f"{plugin} has the name of another module, {found or path.stem}: rename it")


def _add_to_path(folder: Path) -> None:
    """Last, so that its files hide no library."""
    if (name := str(folder.absolute())) not in sys.path:
        sys.path.append(name)
    importlib.invalidate_caches()
