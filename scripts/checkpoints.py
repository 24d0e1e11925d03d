"""Fit the shipped models and print their held-out figures: python -m scripts.checkpoints DATA [--write DIR]

DATA holds lnsim/ and memcat/, each with images/ and scores.csv, and osie/ with images/ and fixations.csv.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
from sklearn.model_selection import StratifiedKFold

from scripts import memorability_head, saliency_head
from scripts.as_video import video_changes
from vimem.data.clips import read_csv
from vimem.errors import as_command
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.head import Head
from vimem.features.saliency import Saliency
from vimem.model.architecture import Architecture
from vimem.model.bundle import About, Bundle
from vimem.model.calibration import close_gap, ends, margins
from vimem.model.metrics import spearman
from vimem.model.net import ViMemNet
from vimem.progress import progress

MODELS = {"default": ("clip",), "accurate": ("clip", "siglip", "dinov2")}
SETS = {"lnsim": "LNSIM", "memcat": "MemCat"}
FOLDS, SALIENCY_TEST_IMAGES = 10, 100
MEANING = (
    "A clip's score estimates the share of people who would recognise its pictures minutes after seeing them once. "
    "This model learnt from {count:,} still photographs, shown to people, so it does not weigh motion or sound."
)


def as_model(name: str, memorability: Head, saliency: Head, held_out: np.ndarray, labels: np.ndarray) -> Bundle:
    """The ViMemNet whose score is the mean of its frames' scores, with an interval from the held-out errors."""
    net = ViMemNet(Architecture({"frame_memorability": 10}, {}, [], words=0, hidden=None, dropout=0, centres=0))
    assert net.kernel is not None
    net.kernel.slopes.fill_(1)
    net.margins[0] = margins(held_out, labels - held_out)
    net.label_bounds.copy_(torch.tensor([[0], [1]]))
    about = About(name, "short_term", MEANING.format(count=len(labels)), close_gap(held_out, labels))
    return Bundle(net, {"frame_memorability": FrameMemorability(memorability)}, Saliency(saliency), about)


def fit_saliency(gaze: list[saliency_head.Viewed], photographs: pd.DataFrame) -> dict[str, Head]:
    """The accurate head learns from people's fixations. The default one learns from those, and from that head."""
    accurate = saliency_head.fit("siglip", saliency_head.with_crops(gaze, 2), epochs=12)
    unlabelled = photographs["path"][(photographs["set"] == "memcat") | (photographs.index % 5 == 0)]
    taught = saliency_head.labelled_by(accurate, list(unlabelled))
    default = saliency_head.fit(
        "clip", saliency_head.with_crops(gaze, 10) + saliency_head.with_crops(taught, 4), epochs=6
    )
    return {"default": default, "accurate": accurate}


def resmem_spearman(photographs: pd.DataFrame) -> float:
    from PIL import Image
    from resmem import ResMem, transformer

    model, scores = ResMem(pretrained=True).eval(), []
    with torch.inference_mode():
        for start in progress(range(0, len(photographs), 16), "ResMem", unit="batch"):
            images = [transformer(Image.open(path).convert("RGB")) for path in photographs["path"][start : start + 16]]
            scores += model(torch.stack(images))[:, 0].tolist()
    return spearman(photographs["score"], scores)


def measure(
    views: dict[str, torch.Tensor], changes: torch.Tensor, photographs: pd.DataFrame
) -> tuple[np.ndarray, dict[str, float]]:
    """Out-of-fold scores, and the figures for the table."""
    labels, sets = photographs["score"].to_numpy(), photographs["set"].to_numpy()
    held_out, covered = np.zeros(len(labels)), np.zeros(len(labels), bool)
    splits = list(StratifiedKFold(FOLDS, shuffle=True, random_state=0).split(labels, sets))
    for training, testing in progress(splits, "Cross-validating", unit="fold"):
        held_out[testing] = memorability_head.fit_and_score(views, labels, changes, training, testing)
    for training, testing in splits:  # each fold's interval comes from the other folds' errors
        low, high = ends(torch.tensor(held_out[testing]), margins(held_out[training], (labels - held_out)[training]))
        covered[testing] = (low.numpy() <= labels[testing]) & (labels[testing] <= high.numpy())

    figures = {}
    for name, title in SETS.items():
        inside = sets == name
        transferred = memorability_head.fit_and_score(views, labels, changes, ~inside, inside)
        figures[title] = spearman(labels[inside], held_out[inside])
        figures[f"{title}, from the other set"] = spearman(labels[inside], transferred)
        figures[f"{title}, interval coverage"] = covered[inside].mean()
    return held_out, figures


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--write", type=Path, metavar="DIR", help="save the models here")
    parser.add_argument("--resmem", action="store_true", help="score ResMem on LNSIM too; needs the `bench` extra")
    args = parser.parse_args()

    photographs = pd.concat([read_csv(args.data / name).rows.assign(set=name) for name in SETS], ignore_index=True)
    labels, gaze = photographs["score"].to_numpy(), saliency_head.read_gaze(args.data / "osie")
    saliency = fit_saliency(gaze[:-SALIENCY_TEST_IMAGES], photographs)

    table = {}
    for model, names in MODELS.items():
        views = {name: memorability_head.encode(list(photographs["path"]), name) for name in names}
        changes = torch.cat([video_changes(args.data / "osie/images", name) for name in names], 1)
        held_out, figures = measure(views, changes, photographs)
        auc, nss = saliency_head.auc_and_nss(saliency[model], gaze[-SALIENCY_TEST_IMAGES:])
        table[model] = figures | {"OSIE, AUC": auc, "OSIE, NSS": nss}
        if args.write:
            bundle = as_model(model, memorability_head.fit(views, labels, changes), saliency[model], held_out, labels)
            bundle.save(args.write / f"{model}.safetensors")
    if args.resmem:
        table["ResMem"] = {"LNSIM": resmem_spearman(photographs[photographs["set"] == "lnsim"])}
    print(pd.DataFrame(table).to_string(float_format="%.3f", na_rep=""))


if __name__ == "__main__":
    with as_command():
        main()
