"""How far one flaw moves a video's score: 512 zero bytes at a random place, or the loss of its last tenth."""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import vimem

SECTOR_BYTES = 512


def flawed_scores(video: Path, copies: int) -> pd.DataFrame:
    """A row per flawed copy, with `change` from the whole file's score."""
    whole = video.read_bytes()
    starts = np.random.default_rng(0).integers(len(whole) - SECTOR_BYTES, size=copies)
    contents = [whole[:start] + bytes(SECTOR_BYTES) + whole[start + SECTOR_BYTES :] for start in starts]
    with tempfile.TemporaryDirectory() as folder:
        for number, content in enumerate([*contents, whole[: len(whole) * 9 // 10]]):
            Path(folder, f"{number:04}{video.suffix}").write_bytes(content)
        table = vimem.predict(folder).assign(video=video.name, flaw=["zeros"] * copies + ["cut"])
    return table.assign(change=(table["score"] - vimem.predict(video)["score"][0]).abs())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--copies", type=int, default=12)
    args = parser.parse_args()
    table = pd.concat([flawed_scores(video, args.copies) for video in args.videos])
    summary = table.assign(noted=table["note"] != "").groupby(["flaw", "video"])
    print(
        summary.agg(
            copies=("file", "size"),
            scored=("score", "count"),
            noted=("noted", "sum"),
            mean=("change", "mean"),
            largest=("change", "max"),
        ).round(4)
    )


if __name__ == "__main__":
    main()
