"""The shipped model's view of each image."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from tqdm import tqdm

import vimem
from vimem.errors import ClipError, VimemError
from vimem.report.result import ClipResult


def shipped_results(paths: Sequence[Path]) -> Iterator[ClipResult]:
    model = vimem.load_model()
    for path in tqdm(paths, "shipped model", delay=1, mininterval=0.5):
        try:
            yield model.predict(path)
        except ClipError as error:
            raise VimemError(f"{path}: {error}") from error
