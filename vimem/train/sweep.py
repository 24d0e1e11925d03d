"""Make a sweep's folder ready for its trials."""

import sys
from contextlib import ExitStack
from pathlib import Path

from vimem.train import EARLIER
from vimem.train.config import Trial
from vimem.train.dataset import open_data
from vimem.train.folder import ERROR_FILE, HYDRA_FOLDER, locked, set_aside
from vimem.train.resume import changed_parts, check_unchanged, read_record, source_digests
from vimem.train.run import run_files

SWEEP_FILES = ("multirun.yaml", "optimization_results.yaml")


def prepare_sweep(folder: Path, trials: list[Trial], resume: bool) -> None:
    """Check the trials' data. Then set an earlier sweep aside, or make sure that it can be resumed on that data."""
    data_sets = [open_data(config, overrides) for config, overrides in trials]
    if not (folder / SWEEP_FILES[0]).exists():
        return
    earlier = sorted(path.parent for path in folder.glob(f"*/{HYDRA_FOLDER}") if path.parent.name.isdigit())
    if not resume:
        _set_sweep_aside(folder, earlier)
    elif digests := [source_digests(data) for data in data_sets]:
        for trial in earlier:
            if record := read_record(trial):
                check_unchanged(record, min(digests, key=lambda one: len(changed_parts(record, one))), trial)


def _set_sweep_aside(folder: Path, trials: list[Path]) -> None:
    with ExitStack() as locks:  # on a cluster, trials outlive the command that launched them
        for trial in trials:
            locks.enter_context(locked(trial))
        for trial, paths in [(trial, [*trial.glob(ERROR_FILE), *run_files(trial)]) for trial in trials]:
            set_aside(trial, paths)
    set_aside(folder, [folder / name for name in SWEEP_FILES if (folder / name).exists()])
    print(f"The earlier sweep's trials are now in {folder / '*' / EARLIER}", file=sys.stderr)
