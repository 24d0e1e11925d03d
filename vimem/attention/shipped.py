"""The shipped model's view of each image."""

from collections.abc import Iterator
from pathlib import Path

from tqdm import tqdm

from vimem.predict import load_model
from vimem.report.result import ClipResult

CHUNK = 64  # each result holds its picture, so only this many are kept at once


def shipped_results(paths: list[Path]) -> Iterator[ClipResult]:
    model = load_model()
    with tqdm(desc="shipped model", total=len(paths), delay=1) as progress:
        for start in range(0, len(paths), CHUNK):
            results = model.predict(paths[start : start + CHUNK])
            progress.update(len(results))
            yield from results
