"""Train on shuffled labels, and count the intervals that hold zero: python -m scripts.check_intervals PHOTOGRAPHS

Each data set has some of the photographs in that folder, in groups of three, and a smaller copy of every second one.
The model is the Gaussian process, on the colour histogram.
"""

import argparse
import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from vimem.model.metrics import measure, spearman
from vimem.progress import progress
from vimem.train.assess import predict_held_out
from vimem.train.config import checked_config
from vimem.train.dataset import Dataset, load_data, open_data
from vimem.train.trainer import fit


def load(pictures: Sequence[Image.Image], folder: Path) -> Dataset:
    """Write the pictures and their copies as a data set, whose table does not say which are copies."""
    rows = []
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{number}.jpg")
        rows.append((f"{number}.jpg", number, f"shoot {number // 3}"))
        if number % 2:
            picture.reduce(2).save(folder / f"copy{number}.jpg")
            rows.append((f"copy{number}.jpg", number, ""))
    pd.DataFrame(rows, columns=["file", "score", "group"]).to_csv(folder / "scores.csv", index=False)
    config, _ = checked_config("data=csv", f"data.root={folder}", "model.hidden=null")
    config.features = {"color_histogram": None}
    return load_data(open_data(config, []))


def shuffles(data: Dataset, count: int) -> Iterator[pd.Series]:
    """Give the data `count` sets of random labels. A copy has its original's, and a group shares half the variance."""
    rng, pictures = np.random.default_rng(0), data.table.rows["score"].to_numpy(int, copy=True)
    for _ in range(count):
        own, shared = rng.normal(size=(2, len(pictures)))
        data.table.rows["score"] = own[pictures] + shared[pictures // 3]
        yield data.table.rows["score"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photographs", type=Path)
    parser.add_argument("--pictures", type=int, nargs="+", default=[42, 120])
    parser.add_argument("--shuffles", type=int, default=200)
    args = parser.parse_args()
    for count in args.pictures:
        with tempfile.TemporaryDirectory() as scratch:
            data = load([Image.open(path) for path in sorted(args.photographs.iterdir())[:count]], Path(scratch))
            runs = []
            for labels in progress(shuffles(data, args.shuffles), "Shuffles", args.shuffles, "run"):
                parts = [
                    predict_held_out(fit(data, training, Path(scratch), "check"), held_out)[0].assign(fold=fold)
                    for fold, (training, held_out) in enumerate(data.splits)
                ]
                table = pd.concat(parts).sort_index()
                figures = measure(labels, table["score"], data.groups, folds=table["fold"])
                covered = figures["spearman_low"] <= 0 <= figures["spearman_high"]
                runs.append((figures["spearman"], spearman(labels, table["score"]), covered))
        within, pooled, coverage = np.mean(runs, 0)
        print(f"{len(labels)} clips: mean {within:.3f}, or {pooled:.3f} if pooled; zero inside {coverage:.1%}")


if __name__ == "__main__":
    main()
