"""Spread work over the cores, with a progress bar."""

import warnings
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import TypeVar

import joblib
import numpy as np
from threadpoolctl import threadpool_limits

from vimem.errors import ClipError, VimemError
from vimem.progress import progress
from vimem.video.images.still import read_image

Item = TypeVar("Item")
Result = TypeVar("Result")

FAULTS_SHOWN = 10


def in_parallel(work: Callable[[Item], Result], items: Sequence[Item], label: str, unit: str) -> list[Result]:
    """Threads are enough, as NumPy, OpenCV and libsvm release the GIL; they share kernels and cannot outlive a run."""
    # Threads that each set warning filters can leave the wrong ones behind, so put the caller's back at the end.
    with warnings.catch_warnings(), threadpool_limits(1), ThreadPoolExecutor(joblib.cpu_count()) as pool:
        return list(progress(pool.map(work, items), label, len(items), unit))


def for_each_image(work: Callable[[np.ndarray], Result], paths: Sequence[Path], label: str) -> list[Result]:
    """Leaving images out would change a study's result, so unreadable ones stop it, all in one message."""
    faults = []

    def attempt(path: Path) -> list[Result]:
        try:
            return [work(read_image(path))]
        except ClipError as error:
            faults.append(f"{path}: {error}")
            return []

    results = in_parallel(attempt, paths, label, "image")
    if faults:
        listed = "\n".join(sorted(faults)[:FAULTS_SHOWN])
        raise VimemError(f"cannot use {len(faults)} of {len(paths)} images; replace them or drop their rows:\n{listed}")
    return [result for (result,) in results]
