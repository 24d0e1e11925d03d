"""Fit the shipped models and print their held-out figures: python -m scripts.checkpoints DATA [--write DIR]

DATA holds lnsim/, memcat/, osie/ and bold_moments/. The fitting is the trainer's, by the experiments named below. Runs
are kept in --folder, and a finished one is not repeated.
"""

import argparse
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import vimem
from scripts import saliency_head, screening_head
from vimem.errors import as_command
from vimem.features.saliency import Saliency
from vimem.features.screening import SCREENING, Screening
from vimem.model.bundle import Bundle
from vimem.model.calibration import close_gap, ends, margins
from vimem.model.metrics import measure, spearman
from vimem.progress import progress
from vimem.shortcuts import OF_FRAMES
from vimem.train.bundling import quantiles

EXPERIMENTS = {"default": "frames", "accurate": "frames_accurate", "captions": "captions"}
SETS = {"lnsim": "LNSIM", "memcat": "MemCat"}
FOLDS, SALIENCY_TEST_IMAGES = 5, 100
UNLABELLED = slice(100, 600)  # of OSIE's photographs; the checks take the first ones
REPLICATION_SHARE = 1 / 3  # of a MemCat label that is learnt from. Every figure is against MemCat's own score.
OF_PICTURES = (
    "A clip's score estimates the share of people who would recognise its pictures minutes after seeing them once. "
    "This model learnt from {count:,} still photographs, shown to people, so it does not weigh motion or sound."
)
OF_CAPTIONS = (
    "A sentence's score estimates the share of people who would recognise a 3-second video that it describes, soon "
    "after seeing it once. This model learnt from the captions of {count:,} videos that people watched."
)


class Fitter:
    def __init__(self, data: Path, folder: Path) -> None:
        self.data, self.folder = data.absolute(), folder.absolute()
        self.osie = sorted((self.data / "osie/images").iterdir())
        self.photographs = table = pd.concat(map(self._read_set, SETS), ignore_index=True)
        second = table["replication_score"]
        first = table["score"][second.notna()]
        second = (second - second.mean()) / second.std() * first.std() + first.mean()
        table["learnt"] = (table["score"] + REPLICATION_SHARE * (second - table["score"]).fillna(0)).clip(0, 1)

        (folder / "unlabelled").mkdir(parents=True, exist_ok=True)
        for path in (path for path in self.osie[UNLABELLED] if not (folder / "unlabelled" / path.name).exists()):
            (folder / "unlabelled" / path.name).symlink_to(path)
        for name in (name for name in SETS if not (folder / name).exists()):
            (folder / name).symlink_to(self.data / name / "images")

    def _read_set(self, name: str) -> pd.DataFrame:
        table = pd.read_csv(self.data / name / "scores.csv")
        return table.assign(
            origin=name,
            path=[self.data / name / "images" / file for file in table["file"]],
            file=f"{name}/" + table["file"],
        )

    def run(self, name: str, table: pd.DataFrame, *overrides: str) -> Path:
        if not (run := self.folder / "runs" / name).joinpath("metrics.json").exists():
            labels = (
                self.folder / ("sentences" if "caption_1" in table else "") / f"{name}.csv"
            )  # away from any picture
            labels.parent.mkdir(exist_ok=True)
            table.to_csv(labels, index=False)
            vimem.train("data=csv", f"data.root={labels}", "data.grouped=false", "exact=true", *overrides, folder=run)
        return run

    def predictions(self, run: Path) -> pd.DataFrame:
        """With each photograph's `origin`, and as its `label` its own set's score."""
        truth = self.photographs.set_index("file")[["origin", "score"]].rename(columns={"score": "label"})
        table = pd.read_csv(run / "predictions.csv").drop(columns="label").join(truth, "file")
        return table.assign(error=table["label"] - table["score"])

    def of_pictures(self, model: str) -> tuple[Bundle, dict[str, float]]:
        table, figures = self.photographs, {}
        labels = table[["file"]].assign(score=table["learnt"])
        settings = (f"experiment={EXPERIMENTS[model]}", f"model.frame_head.unlabelled={self.folder / 'unlabelled'}")
        held_out = self.predictions(run := self.run(model, labels, *settings, f"data.folds={FOLDS}"))
        for _, fold in held_out.groupby("fold"):  # each fold's interval comes from the other folds' errors
            low, high = ends(torch.tensor(fold["score"].to_numpy()), _margins(held_out.drop(fold.index)))
            held_out.loc[fold.index, "covered"] = fold["label"].between(low.numpy(), high.numpy()).astype(float)
        for name, title in SETS.items():
            own, split = held_out[held_out["origin"] == name], np.where(table["origin"] == name, "val", "train")
            other = self.predictions(
                self.run(f"{model}-on-{name}", labels.assign(split=split), *settings, "refit=false")
            )
            figures |= {
                title: measure(own["label"], own["score"], folds=own["fold"])["spearman"],
                f"{title}, interval coverage": own["covered"].mean(),
                f"{title}, from the other set": spearman(other["label"], other["score"]),
                f"{title}, from the other set: wider errors": other["error"].abs().quantile(0.9)
                / own["error"].abs().quantile(0.9),
                f"{title}, from the other set: wider ties": _close_gap(other) / _close_gap(own),
            }
        bundle = vimem.load_model(run).bundle
        bundle.net.margins[0, 0] = _margins(held_out)
        about = replace(
            bundle.about, name=model, meaning=OF_PICTURES.format(count=len(table)), close_gap=_close_gap(held_out)
        )
        return replace(bundle, about=about), figures

    def of_captions(self) -> tuple[Bundle, dict[str, float]]:
        """Each fold is a run of its own, whose model also scores its held-out clips from one caption at a time."""
        table, settings = pd.read_csv(self.data / "bold_moments/scores.csv"), f"experiment={EXPERIMENTS['captions']}"
        run, parts = self.run("captions", table, settings, f"data.folds={FOLDS}"), []
        five = pd.read_csv(run / "predictions.csv").set_index("file").loc[table["file"]].reset_index()
        for fold, clips in table.groupby(five["fold"]):
            split = np.where(five["fold"] == fold, "val", "train")
            model = self.run(f"captions-{fold}", table.assign(split=split), settings, "refit=false")
            for column, texts in clips.filter(like="caption").items():
                scored = vimem.predict(model=model, captions=dict(zip(clips["file"], texts, strict=True)))
                parts.append(scored.assign(label=clips["score"].to_numpy(), fold=f"{fold} {column}"))
        one = pd.concat(parts, ignore_index=True)
        errors = one["label"] - one["score"]
        widening = max(1.0, np.quantile(errors / (np.where(errors > 0, one["high"], one["low"]) - one["score"]), 0.9))
        figures = {
            "BOLD Moments, five captions": measure(five["label"], five["score"], folds=five["fold"])["spearman"],
            "BOLD Moments, one caption": np.mean([spearman(part["label"], part["score"]) for part in parts]),
            "BOLD Moments, five captions: interval coverage": five["label"].between(five["low"], five["high"]).mean(),
            "BOLD Moments, one caption: coverage before widening": one["label"].between(one["low"], one["high"]).mean(),
            "BOLD Moments, one caption: widening": widening,
        }
        bundle = vimem.load_model(run).bundle
        meaning, gap = OF_CAPTIONS.format(count=len(table)), _close_gap(one)
        about = replace(
            bundle.about, name="captions", meaning=meaning, close_gap=gap, one_caption_widening=float(widening)
        )
        return replace(bundle, about=about), figures

    def screening(self) -> Screening:
        table = self.photographs
        lnsim, memcat = (list(table["path"][table["origin"] == name].sort_values()) for name in SETS)
        return Screening(
            screening_head.fit(
                self.folder.with_name(f"{self.folder.name}-screening"), lnsim[::3] + memcat[::2] + self.osie[300:600]
            )
        )

    def saliency(self, gaze: list[saliency_head.Viewed]) -> dict[str, Saliency | None]:
        """The accurate head learns from people's fixations. The default one learns from those, and from that head."""
        table, accurate = self.photographs, saliency_head.fit("siglip", saliency_head.with_crops(gaze, 2), epochs=12)
        taught = saliency_head.labelled_by(
            accurate, list(table["path"][(table["origin"] == "memcat") | (table.index % 5 == 0)])
        )
        default = saliency_head.fit(
            "clip", saliency_head.with_crops(gaze, 10) + saliency_head.with_crops(taught, 4), epochs=6
        )
        return {"default": Saliency(default), "accurate": Saliency(accurate)}

    def with_reference(self, bundle: Bundle) -> Bundle:
        """The training photographs are mostly landscapes, beside which nearly any clip would look memorable."""
        bundle.save(draft := self.folder / "draft.safetensors")
        scores, words = (
            vimem.predict(self.osie, draft)["score"].to_numpy(),
            f"this model's scores for {len(self.osie)} everyday photographs",
        )
        return replace(bundle, about=replace(bundle.about, reference=words, reference_scores=quantiles(scores)))


def _margins(held_out: pd.DataFrame) -> torch.Tensor:
    return margins(held_out["score"].to_numpy(), held_out["error"].to_numpy())


def _close_gap(held_out: pd.DataFrame) -> float:
    return close_gap(held_out["score"].to_numpy(), held_out["label"].to_numpy())


def resmem_spearman(photographs: pd.DataFrame) -> float:
    from PIL import Image
    from resmem import ResMem, transformer

    model, scores = ResMem(pretrained=True).eval(), []
    with torch.inference_mode():
        for start in progress(range(0, len(photographs), 16), "ResMem", unit="batch"):
            images = [transformer(Image.open(path).convert("RGB")) for path in photographs["path"][start : start + 16]]
            scores += model(torch.stack(images))[:, 0].tolist()
    return spearman(photographs["score"], scores)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--models", nargs="+", choices=EXPERIMENTS, default=list(EXPERIMENTS))
    parser.add_argument("--folder", type=Path, default=Path("outputs/checkpoints"))
    parser.add_argument("--write", type=Path, metavar="DIR", help="save the models here")
    parser.add_argument("--saliency", action="store_true", help="fit and measure new saliency heads, too")
    parser.add_argument("--resmem", action="store_true", help="score ResMem on LNSIM too; needs the `bench` extra")
    args = parser.parse_args()

    fitter, table = Fitter(args.data, args.folder), {}
    gaze = saliency_head.read_gaze(args.data / "osie") if args.saliency else []
    new_saliency = fitter.saliency(gaze[:-SALIENCY_TEST_IMAGES]) if gaze else {}
    for model in args.models:
        bundle, table[model] = fitter.of_captions() if model == "captions" else fitter.of_pictures(model)
        if saliency := new_saliency.get(model):
            auc, nss = saliency_head.auc_and_nss(saliency.head, gaze[-SALIENCY_TEST_IMAGES:])
            table[model] |= {"OSIE, AUC": auc, "OSIE, NSS": nss}
        if args.write and model != "captions":
            features, saliency = (
                bundle.features | {SCREENING: fitter.screening()},
                saliency or vimem.load_model(model).bundle.saliency,
            )
            bundle = fitter.with_reference(replace(bundle, features=features, saliency=saliency))
            bundle = replace(bundle, shortcuts=OF_FRAMES)
        if args.write:
            bundle.save(args.write / f"{model}.safetensors")
    if args.resmem:
        table["ResMem"] = {"LNSIM, from the other set": resmem_spearman(fitter.photographs.query("origin == 'lnsim'"))}
    print(pd.DataFrame(table).to_string(float_format="%.3f", na_rep=""))


if __name__ == "__main__":
    with as_command():
        main()
