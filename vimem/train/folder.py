"""A run's folder: one process uses it at a time, and nothing in it is overwritten."""

import logging
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from logging.handlers import MemoryHandler
from pathlib import Path

from filelock import FileLock, Timeout
from hydra.core.hydra_config import HydraConfig
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError
from vimem.train import EARLIER

log = logging.getLogger(__name__)

ERROR_FILE, HYDRA_FOLDER, LOCK_FILE, LOG_FILE = "error.txt", ".hydra", ".vimem-lock", "train.log"


@contextmanager
def removed_if_unused(folder: Path) -> Iterator[None]:
    """Afterwards, remove the folder and its parents if they are new and empty."""
    new = [path for path in (folder.absolute(), *folder.absolute().parents) if not path.exists()]
    try:
        yield
    finally:
        for path in new:
            with suppress(OSError):
                path.rmdir()


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    with removed_if_unused(folder):
        try:
            folder.mkdir(parents=True, exist_ok=True)
            lock = FileLock(folder / LOCK_FILE, timeout=0).acquire()
        except Timeout:
            raise VimemError(f"{folder} is in use by another run; wait for it, or choose another folder") from None
        except OSError as error:
            raise VimemError(f"cannot write to {folder}: {error.strerror}") from error
        with lock:
            try:
                yield
            finally:
                with suppress(OSError):  # Windows keeps it until it is released, and then filelock removes it
                    (folder / LOCK_FILE).unlink()


def set_aside(folder: Path, paths: list[Path]) -> Path | None:
    """Move these files of a folder into a new subfolder, and return that."""
    if not paths:
        return None
    earlier = next(path for number in count(1) if not (path := folder / EARLIER / str(number)).exists())
    for path in paths:
        _move(path, folder, earlier)
    return earlier


@contextmanager
def replacing(folder: Path, old: list[Path], new: list[Path]) -> Iterator[None]:
    """Set an earlier run's files aside for a block that writes the `new` ones. If it fails, undo both."""
    earlier = set_aside(folder, old)
    try:
        yield
    except Exception:
        for path in new:
            shutil.rmtree(path) if path.is_dir() else path.unlink(missing_ok=True)
        if earlier:
            for path in reversed(old):
                _move(earlier / path.relative_to(folder), earlier, folder)
            for emptied in (earlier, earlier.parent):
                with suppress(OSError):
                    emptied.rmdir()
        raise
    finally:
        if earlier and earlier.exists():
            log.info("The earlier run's files are now in %s", earlier)


def _move(path: Path, source: Path, target: Path) -> None:
    moved = target / path.relative_to(source)
    moved.parent.mkdir(parents=True, exist_ok=True)
    path.rename(moved)
    if path.parent != source:
        with suppress(OSError):
            path.parent.rmdir()


def save_hydra_configs(folder: Path, config: DictConfig) -> None:
    """Write what Hydra would have written as the job began, had conf/ not told it to leave the folder alone."""
    if HydraConfig.initialized() and not (folder / HYDRA_FOLDER).exists():
        (folder / HYDRA_FOLDER).mkdir(parents=True)
        parts = {"config": config, "hydra": HydraConfig.instance().cfg, "overrides": HydraConfig.get().overrides.task}
        for name, part in parts.items():
            OmegaConf.save(part, folder / HYDRA_FOLDER / f"{name}.yaml")


@contextmanager
def log_file(folder: Path) -> Iterator[Callable[[], None]]:
    """Keep a copy of the log: in memory at first, and in the folder once the function that this yields is called."""
    buffer = MemoryHandler(capacity=0)  # which holds its records for as long as it has no target
    file = _LogFile(folder / LOG_FILE, encoding="utf-8", errors="backslashreplace", delay=True)
    file.setFormatter(logging.Formatter("[%(asctime)s][%(name)s][%(levelname)s] - %(message)s"))

    def begin() -> None:
        buffer.setTarget(file)
        buffer.flush()

    logging.getLogger().addHandler(buffer)
    try:
        yield begin
    finally:
        logging.getLogger().removeHandler(buffer)
        with suppress(OSError):
            file.close()


class _LogFile(logging.FileHandler):
    def handleError(self, record: logging.LogRecord) -> None:
        """On a full disk, the next result that cannot be written says so. The terminal has had the line."""
