"""Train ViMemNet: `python -m vimem.train`, or `vimem.train`. Nothing heavy is imported until it is called."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pathlib import Path

    from vimem.train.call import Run
    from vimem.train.config import Overrides

UNFINISHED = ".vimem-unfinished"  # a folder of checkpoints, which stands in a run's folder until the run has ended
EARLIER = "earlier-runs"  # in a folder that is used again, it holds the files of each run before the last


def train(*overrides: Overrides, folder: str | Path | None = None, **settings: Any) -> Run:
    """Do what the training command does, and return the run, with its `metrics`, `predictions` and `model`.

    Settings are written as for the command ("data=csv"), or given as a mapping ({"data.root": path}) or by keyword
    (seed=1). The run's files go to `folder`, or else to a new one in outputs/.
    """
    from vimem.train.call import call

    return call(*overrides, settings, {} if folder is None else {"hydra.run.dir": folder})


def find_current(folder: Path, name: str) -> list[Path]:
    """The files of this name under a folder, less those of runs that a later one has replaced."""
    return sorted(path for path in folder.rglob(name) if EARLIER not in path.relative_to(folder).parts)
