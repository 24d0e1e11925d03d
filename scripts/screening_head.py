"""Fit the head that tells test patterns, graphics and heavy blur from footage."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image
from sklearn.linear_model import LogisticRegression

from scripts import not_footage
from vimem.features.head import Head
from vimem.features.screening import KINDS
from vimem.train.frame_head import read_head_inputs

BACKBONE, WIDTH = "clip", 512 + 4608  # the output and the pooled tokens, with which a memorability head's inputs begin
COUNTS = {"pattern": 500, "graphic": 600, "blurred": 450, "footage": 600, "texture": 150}
PENALTY = 0.002  # scikit-learn's C
FOOTAGE_WEIGHT = 3.0  # refusing a real picture is the worse mistake


def write_examples(folder: Path, photographs: Sequence[Path]) -> dict[str, list[Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    examples = {kind: [folder / f"{kind}-{number}.png" for number in range(count)] for kind, count in COUNTS.items()}
    for seed, (kind, paths) in enumerate(examples.items()):
        for number, path in ((number, path) for number, path in enumerate(paths) if not path.exists()):
            random = np.random.default_rng([seed, number])
            if kind in ("pattern", "graphic"):
                picture = getattr(not_footage, kind)(random)
            else:
                picture = Image.open(photographs[random.integers(len(photographs))]).convert("RGB")
                picture.thumbnail((560, 560))
                picture = not_footage.texture(random, picture) if kind == "texture" else picture
                picture = (
                    not_footage.as_footage(random, picture)
                    if kind == "footage" or (kind, number % 3) == ("blurred", 0)
                    else picture
                )
            if kind == "blurred" or number % 3 == 0:
                shares = not_footage.HEAVY_BLUR if kind == "blurred" else not_footage.MILD_BLUR
                picture = not_footage.blurred(random, picture, shares)
            not_footage.compressed(random, picture).save(path, compress_level=1)
    return examples


def fit(folder: Path, photographs: Sequence[Path]) -> Head:
    """`folder` takes the generated examples."""
    examples = write_examples(folder, photographs)
    examples["footage"] += photographs
    parts = [
        read_head_inputs(paths, BACKBONE, skip_faults=True)[..., :WIDTH].flatten(0, 1) for paths in examples.values()
    ]
    inputs, kinds = np.concatenate(parts, dtype=np.float32), np.repeat(list(examples), list(map(len, parts)))
    mean, deviation = inputs.mean(0), inputs.std(0)
    inputs, weights = (inputs - mean) / deviation, np.where(kinds == "footage", FOOTAGE_WEIGHT, 1)
    slopes, offsets = [], []
    for kind in KINDS:
        rows = (kinds != "texture") | (kind != "blurred")  # enlarged, some of them are
        model = LogisticRegression(C=PENALTY, max_iter=500).fit(inputs[rows], kinds[rows] == kind, weights[rows])
        slopes.append(model.coef_[0] / deviation)
        offsets.append(model.intercept_[0] - mean @ slopes[-1])
    return Head((BACKBONE,), {"slopes": np.stack(slopes, 1).astype(np.float32), "offsets": np.float32(offsets)})
