"""Measure the training recipes on clips made from MemCat's photographs: python -m scripts.check_recipe DATA VECTORS

DATA holds memcat/, lnsim/ and osie/, and VECTORS is a GloVe file. `frame_memorability` is left out, or given a head
that was fitted on LNSIM alone, since the shipped heads have seen these photographs.
"""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import GridSearchCV
from sklearn.svm import SVR

from scripts import memorability_head
from scripts.as_video import video_changes
from scripts.checkpoints import as_model
from vimem.data.clips import read_csv
from vimem.model.bundle import Bundle
from vimem.model.file import read_model_file
from vimem.model.metrics import spearman
from vimem.model.ridge import side_by_side
from vimem.train.assess import fit_baselines, predict_held_out
from vimem.train.config import checked_config
from vimem.train.dataset import Dataset, load_data, open_data
from vimem.train.trainer import fit

UNSEEN, FIVE_FOLDS = "~features.frame_memorability", "data.folds=5"
CHECKS = ("splits", "folds", "short_term_help", "noise", "few_labels")


class Checks:
    def __init__(self, data: Path, vectors: Path, clips: Path, scratch: Path) -> None:
        self.data, self.scratch = data, scratch
        self.common = [f"data.root={clips}", f"features.captions.vectors={vectors}", "logger=[]"]
        self.common += ["data.grouped=false", "data.folds=1"]

    def load(self, *overrides: str) -> Dataset:
        return load_data(open_data(*checked_config(*self.common, *overrides)))

    def held_out(self, data: Dataset, svr: bool = False) -> pd.DataFrame:
        parts, labels = [], data.table.rows["score"]
        for training, testing in data.splits:
            module = fit(data, training, Path(tempfile.mkdtemp(dir=self.scratch)), "check")
            parts.append(part := predict_held_out(module, testing)[0])
            net, bare = module.net.requires_grad_(False), module.inputs_of(testing).without(module.bare)
            _, low, high = net.interval(net.score(bare), net.variants(bare))[..., 0].cpu().numpy().T
            part["bare_covered"] = labels[testing].between(low, high)
            if svr:  # on the features that ridge regression did best with
                points = net.points(module.data.examples.scaled.to(data.device))
                x = side_by_side(points, fit_baselines(module)[0].names).cpu().numpy()
                search = GridSearchCV(SVR(epsilon=0.02), {"C": [0.1, 0.3, 1], "gamma": [0.03, 0.1, 0.3]}, cv=3)
                part["svr"] = search.fit(x[training], labels[training]).predict(x[testing])
        return pd.concat(parts).sort_index()

    def splits(self) -> None:
        for recipe in (UNSEEN, "experiment=paper"):
            tables = [self.held_out(self.load(recipe, f"seed={seed}")) for seed in range(5)]
            show(
                f"{recipe}, mean of five 80:20 splits",
                **{name: np.mean([rho(table, name) for table in tables]) for name in ("score", "bare_score")},
            )

    def folds(self) -> None:
        table = self.held_out(self.load(UNSEEN, FIVE_FOLDS), svr=True)
        show("5 folds", **{name: rho(table, name) for name in ("score", "bare_score", "ridge", "svr")})
        show(
            "  coverage",
            captions=table["label"].between(table["low"], table["high"]).mean(),
            bare=table["bare_covered"].mean(),
        )
        table = self.held_out(self.load(UNSEEN, FIVE_FOLDS, "data.grouped=true"))
        show("5 folds, grouped", score=rho(table), ridge=rho(table, "ridge"))

    def short_term_help(self) -> None:
        figures = {}
        for used in (False, True):
            data = self.load(UNSEEN, FIVE_FOLDS, "task=long_term", f"model.use_short_term={used}")
            undegraded = data.table.rows["score"].copy()
            data.table.rows["score"], data.table.rows["responses"] = (
                np.random.default_rng(0).binomial(13, undegraded) / 13,
                13,
            )
            figures["helped" if used else "alone"] = rho(self.held_out(data).assign(label=undegraded))
        show("5 folds, 13 simulated responses", **figures)

    def noise(self) -> None:
        data = self.load(UNSEEN, FIVE_FOLDS)
        clean = rho(self.held_out(data))
        data.loaded.inputs.values["noise"] = torch.randn(
            len(data.groups), 512, generator=torch.Generator().manual_seed(0)
        )
        show("5 folds, 512 numbers of noise", without=clean, added=rho(self.held_out(data)))

    def few_labels(self) -> None:
        scenes, head_file = read_csv(self.data / "lnsim").rows, self.scratch / "lnsim.safetensors"
        labels = scenes["score"].to_numpy()
        views = {"clip": memorability_head.encode(list(scenes["path"]), "clip")}
        head = memorability_head.fit(views, labels, video_changes(self.data / "osie/images", "clip"))
        as_model("lnsim", head, Bundle.restore(read_model_file("default")).saliency.head, labels, labels).save(
            head_file
        )
        figures = []
        for seed in range(5):
            data = self.load(f"features.frame_memorability.head={head_file}", f"seed={seed}", "data.val_fraction=0.877")
            table, start = self.held_out(data), data.loaded.inputs.values["frame_memorability"].mean(1).numpy()
            figures.append((rho(table.assign(score=start[table.index])), rho(table), rho(table, "bare_score")))
        show(
            "100 labels, mean of five draws",
            **dict(zip(("head_alone", "trained", "bare"), np.mean(figures, 0), strict=True)),
        )


def rho(table: pd.DataFrame, column: str = "score") -> float:
    return spearman(table["label"], table[column])


def show(title: str, **figures: float) -> None:
    print(f"{title}: " + ", ".join(f"{name} {value:.3f}" for name, value in figures.items()), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("vectors", type=Path)
    parser.add_argument("--clips", type=Path, default=Path("outputs/memcat"), help="where the clips are made and kept")
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    args = parser.parse_args()
    if not (args.clips / "dev-set/ground-truth").exists():
        subprocess.run([sys.executable, "-m", "scripts.make_clips", args.data / "memcat", args.clips], check=True)
    with tempfile.TemporaryDirectory() as scratch:
        for check in args.checks:
            getattr(Checks(args.data, args.vectors, args.clips, Path(scratch)), check)()


if __name__ == "__main__":
    main()
