"""Train ViMemNet: `python -m vimem.train`."""

from pathlib import Path

UNFINISHED = ".vimem-unfinished"  # a folder of checkpoints, which stands in a run's folder until the run has ended
EARLIER = "earlier-runs"  # in a folder that is used again, it holds the files of each run before the last


def find_current(folder: Path, name: str) -> list[Path]:
    """The files of this name under a folder, less those of runs that a later one has replaced."""
    return sorted(path for path in folder.rglob(name) if EARLIER not in path.relative_to(folder).parts)
