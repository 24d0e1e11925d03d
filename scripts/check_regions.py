"""Check the regions overlay by masking: python -m scripts.check_regions FOLDER_OF_PHOTOGRAPHS [MODEL]"""

import sys
from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np
import pandas as pd

import vimem
from vimem.predict.model import Model
from vimem.video.images.still import read_image

SIDE, HIDDEN_CELLS, PHOTOGRAPHS = 7, 8, 100


def masking_changes(model: Model, photographs: Sequence[Path]) -> pd.DataFrame:
    """The change in each score when 8 of 49 cells take the picture's mean colour: those marked, or random ones."""
    rng, rows = np.random.default_rng(0), []
    for image in map(read_image, photographs):
        result = model.predict(image)
        marks = cv2.resize(result.regions[0], (SIDE, SIDE), interpolation=cv2.INTER_AREA)
        row = {}
        for name, ranks in {"raising": marks, "lowering": -marks, "random": rng.random(marks.shape)}.items():
            cells = (ranks >= np.sort(ranks, None)[-HIDDEN_CELLS]).astype(np.uint8)
            masked = image.copy()
            masked[cv2.resize(cells, image.shape[1::-1], interpolation=cv2.INTER_NEAREST) > 0] = image.mean((0, 1))
            row[name] = vimem.predict(masked, model)["score"][0] - result.score
        rows.append(row)
    return pd.DataFrame(rows)


if __name__ == "__main__":
    changes = masking_changes(vimem.load_model(*sys.argv[2:]), sorted(Path(sys.argv[1]).iterdir())[-PHOTOGRAPHS:])
    print(pd.DataFrame({"mean": changes.mean(), "error": changes.sem(), "mean size": changes.abs().mean()}).round(4))
