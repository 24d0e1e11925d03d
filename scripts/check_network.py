"""Measure fine-tuning, language, time, sound, actions and both tasks: python -m scripts.check_network DATA

DATA holds memcat/, osie/, bold_moments/, footage/ and glove/. Every figure is the mean of five folds' Spearman
correlations. Clips and runs are kept in --folder, and a finished run is not repeated.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from PIL import Image
from tabulate import tabulate

import vimem
from scripts import planted
from vimem.backbones import hub
from vimem.errors import as_command
from vimem.model.metrics import compare
from vimem.report.verdict import with_interval

CLIPS = 150  # of each planted set
HAND_MADE = [f"~features.{name}" for name in ("hog", "hmp", "color_histogram", "inception", "saliency")]
FOOTAGE = {
    "bottle-detection.mp4": "putting down water bottles",
    "car-detection.mp4": "driving a car",
    "one-by-one-person-detection.mp4": "walking into a room",
    "tears_of_steel.webm": "acting in a science fiction film",
}
CHECKS = ("finetuning", "language", "time", "sound", "action", "both", "baselines")
Rows = Iterator[tuple[str, str, str]]  # what is measured, its labels, and the figure


class Checks:
    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self.folder = data, folder
        self.vectors = f"features.captions.vectors={next((data / 'glove').glob('*.txt*'))}"

    def run(self, name: str, *overrides: str) -> dict:
        if not (folder := self.folder / "runs" / name).joinpath("metrics.json").exists():
            seen = ["~features.frame_memorability"] * ("experiment=paper" not in overrides)
            vimem.train("data.folds=5", "exact=true", self.vectors, *seen, *overrides, folder=folder)
        return json.loads((folder / "metrics.json").read_bytes())

    def memcat(self, name: str, *overrides: str) -> dict:
        """`frame_memorability` has seen these photographs. The captions are the categories, so they are not groups."""
        if not (clips := self.folder / "memcat").joinpath("dev-set/ground-truth").exists():
            subprocess.run([sys.executable, "-m", "scripts.make_clips", self.data / "memcat", clips], check=True)
        return self.run(name, f"data.root={clips}", "data.grouped=false", *overrides)

    def difference(self, first: str, second: str, prefix: str = "") -> str:
        one, other = (pd.read_csv(self.folder / "runs" / name / "predictions.csv") for name in (first, second))
        gap = compare(other["label"], one[f"{prefix}score"], other["score"], other["group"], folds=other["fold"])
        return with_interval(gap, "spearman")

    def finetuning(self) -> Rows:
        for name, overrides in {"default": [], "finetune": ["experiment=finetune"]}.items():
            metrics = self.memcat(name, *overrides)
            yield f"MemCat clips, {name}", "people, of photographs", with_interval(metrics, "val_spearman")
            yield "  less ridge regression", "", with_interval(metrics, "over_ridge_spearman")

    def language(self) -> Rows:
        table = pd.read_csv(self.data / "bold_moments/scores.csv")
        (one := self.folder / "one-caption").mkdir(parents=True, exist_ok=True)
        table[["file", "score", "caption_1"]].to_csv(one / "scores.csv", index=False)
        for name, root in {"five captions": self.data / "bold_moments", "one caption": one}.items():
            metrics = self.run(name, "data=csv", f"data.root={root}")
            yield f"BOLD Moments, {name}", "people, of videos", with_interval(metrics, "val_spearman")

    def time(self) -> Rows:
        if not (root := self.folder / "order").joinpath("scores.csv").exists():
            photographs = pd.read_csv(self.data / "memcat/scores.csv").groupby("category")["file"]
            planted.write_order_set(
                root, [[self.data / "memcat/images" / f for f in files] for _, files in photographs], CLIPS
            )
        for name, overrides in {"order of two shots": [], "  without sequence": ["~features.sequence"]}.items():
            metrics = self.run(f"order{len(overrides)}", "data=csv", f"data.root={root}", *HAND_MADE, *overrides)
            yield name, "planted", with_interval(metrics, "val_spearman")
        self.memcat("default"), self.memcat("no sequence", "~features.sequence")
        yield "MemCat clips, gain from sequence", "people, of photographs", self.difference("default", "no sequence")

    def sound(self) -> Rows:
        speech = planted.speech_in(self.data / "footage/tears_of_steel.webm")
        for name, signal in {"pitch": planted.pitch, "loudness": planted.loudness, "speech": speech}.items():
            if not (root := self.folder / name).joinpath("scores.csv").exists():
                photographs = sorted((self.data / "osie/images").iterdir())[:CLIPS]
                planted.write_sound_set(root, list(map(Image.open, photographs)), signal)
            yield (
                f"sound: {name}",
                "planted",
                with_interval(self.run(name, "data=csv", f"data.root={root}"), "val_spearman"),
            )

    def action(self) -> Rows:
        videos = vimem.extract([self.data / "footage" / file for file in FOOTAGE], {"action": {"backbone": hub.XCLIP}})
        named = (videos.data @ action_texts(list(FOOTAGE.values())).T).argmax(1) == np.arange(len(FOOTAGE))
        yield (
            "real videos that X-CLIP matches to their action",
            "described for this check",
            f"{named.sum()} of {len(named)}",
        )

    def baselines(self) -> Rows:
        yield (
            "MemCat clips, labels inside the 90% interval",
            "people, of photographs",
            f"{self.memcat('default')['val_coverage']:.1%}",
        )
        files = pd.read_csv(self.folder / "runs/default/predictions.csv")["file"]
        np.savez(
            noise := self.folder / "noise.npz",
            **dict(zip(files, np.random.default_rng(0).normal(size=(len(files), 512)), strict=True)),
        )
        self.memcat("noise", f"+features.noise.file={noise}")
        yield (
            "MemCat clips, gain from 512 random numbers",
            "people, of photographs",
            self.difference("noise", "default"),
        )
        yield (
            "MemCat clips, paper",
            "people, of photographs",
            with_interval(self.memcat("paper", "experiment=paper"), "val_spearman"),
        )

    def both(self) -> Rows:
        both = self.memcat("both", "task=both")
        self.memcat("default"), self.memcat("long_term", "task=long_term")
        for name, own, figures, prefix in [
            ("first", "default", both, ""),
            ("second", "long_term", both["long_term"], "long_term_"),
        ]:
            yield (
                f"MemCat clips, task=both, the {name} study",
                "people, of photographs",
                with_interval(figures, "val_spearman"),
            )
            yield "  less that task's own model", "", self.difference("both", own, prefix)


@torch.no_grad()
def action_texts(sentences: list[str]) -> np.ndarray:
    """(sentences, 512) unit vectors from X-CLIP's own text encoder."""
    name = hub.pinned(hub.XCLIP)
    tokens = hub.from_pretrained("AutoTokenizer", name)(sentences, padding=True, return_tensors="pt")
    return torch.nn.functional.normalize(hub.pretrained_model(name).get_text_features(**tokens).pooler_output).numpy()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--folder", type=Path, default=Path("outputs/check-network"))
    parser.add_argument("--checks", nargs="+", choices=CHECKS, default=CHECKS)
    args = parser.parse_args()
    checks = Checks(args.data, args.folder)
    rows = [row for check in args.checks for row in getattr(checks, check)()]
    print(tabulate(rows, ["Measure", "Labels", "Spearman (95% interval)"], "github"))


if __name__ == "__main__":
    with as_command():
        main()
