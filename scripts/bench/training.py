"""The training rows' inputs and epochs: python -m scripts.bench.training fill|epochs FOLDER [CLIPS]

The clips are placeholders, and the cache is filled with generated arrays of the real shapes.
"""

import json
import sys
import time
from pathlib import Path
from typing import ClassVar

import numpy as np
import pandas as pd
import torch
from lightning import Callback
from omegaconf import DictConfig
from torch.utils.data import DataLoader

from vimem.cache import Cache
from vimem.device import choose_device
from vimem.extraction.cached import feature_namespace
from vimem.features.frame_memorability import kernel_centres
from vimem.leaks.fingerprint import FRAMES, SIDE, Fingerprint
from vimem.leaks.seen_pictures import HeadPoints
from vimem.model.inputs import Inputs
from vimem.train.config import checked_config
from vimem.train.dataset import load_data, open_data
from vimem.train.sources import open_data_set
from vimem.train.trainer import fit

WIDTHS = {"saliency": 3 * 68 * 120, "inception": 3000, "color_histogram": 576, "hog": 7128, "hmp": 6075}
WIDTHS |= {"frame_memorability": 10, "embedding": 11264, "sequence": 10 * 512}
SHAPES = {"saliency": (3, 68, 120), "sequence": (10, 512)}
FACTORS, EPOCHS = 64, 4


def overrides(folder: Path) -> list[str]:
    return ["data=csv", f"data.root={folder}", f"features.captions.vectors={folder / 'vectors.txt'}", "~features.text"]


def config_for(folder: Path, *more: str) -> DictConfig:
    return checked_config(*overrides(folder), *more)[0]


def fill(folder: Path, clips: int) -> None:
    rng, cache = np.random.default_rng(0), Cache()
    factors = rng.standard_normal((clips, FACTORS), np.float32) / np.arange(1, FACTORS + 1) ** 0.5
    (folder / "clips").mkdir(parents=True, exist_ok=True)
    files = [f"clips/{number}.webm" for number in range(clips)]
    for file in files:
        (folder / file).write_text(file)
    captions = [" ".join(f"w{word}" for word in rng.integers(3000, size=rng.integers(3, 12))) for _ in files]
    scores = 0.8 + 0.03 * np.tanh(factors[:, :8]).sum(1) + rng.normal(0, 0.06, clips)
    pd.DataFrame({"file": files, "score": scores, "caption": captions}).to_csv(folder / "scores.csv", index=False)
    vectors = pd.DataFrame(rng.normal(size=(3000, 100)).round(4), [f"w{word}" for word in range(3000)])
    vectors.to_csv(folder / "vectors.txt", sep=" ", header=False)

    keys = [cache.clip_key(folder / file) for file in files]
    plan = open_data_set(config_for(folder), cache)[1]
    for name, feature in plan.extracted.items():
        if isinstance(feature, Fingerprint):
            values = rng.integers(256, size=(clips, len(FRAMES.positions), SIDE * 3 // 2, SIDE), dtype=np.uint8)
        elif feature.needs_sound:
            values = np.zeros((clips, 0), np.float32)
        elif isinstance(feature, HeadPoints):
            width = kernel_centres(feature.head.on(torch.device("cpu"))).shape[1]
            values = rng.standard_normal((clips, width), np.float32)
        else:
            values = factors.astype(np.float32) @ rng.standard_normal((FACTORS, WIDTHS[name]), np.float32)
            values += rng.standard_normal(values.shape, np.float32)
            values = values.astype(np.float16 if WIDTHS[name] > 1000 else np.float32)
            values = values.reshape(clips, *SHAPES.get(name, [-1]))
        for key, row in zip(keys, values, strict=True):
            entry = {"values": row[None], "spans_s": np.array([[0.0, 7.0]]), "note": ""}
            cache.put(feature_namespace(feature, choose_device(), plan.shortcuts), key, entry)


class FilePerClip(torch.utils.data.Dataset):
    def __init__(self, files: list[Path]) -> None:
        self.files = files

    def __len__(self) -> int:
        return len(self.files)

    def __getitem__(self, row: int) -> dict[str, np.ndarray]:
        with np.load(self.files[row]) as arrays:
            return dict(arrays)


class EpochTimer(Callback):
    starts_s: ClassVar[list[float]] = []

    def on_train_epoch_start(self, *_: object) -> None:
        self.starts_s.append(time.perf_counter())


def epochs(folder: Path) -> None:
    """Print the seconds per epoch, after the first, of vimem's fit and of the same network behind a DataLoader."""
    config = config_for(folder, "model.kernel=false", f"trainer.max_epochs={EPOCHS + 1}")
    config.callbacks = {"timer": {"_target_": "__main__.EpochTimer"}}
    dataset = load_data(open_data(config, []))
    module = fit(dataset, dataset.splits[0][0], folder / f"run-{time.time_ns()}", "bench")
    data, net, device = module.data, module.net, dataset.device
    ours_s = np.median(np.diff(EpochTimer.starts_s)[-EPOCHS + 1 :])

    loaders = []
    for part, rows in {"training": data.rows.train, "inner": data.rows.val}.items():  # scaled, which flatters it
        (folder / part).mkdir(exist_ok=True)
        files, batch = [folder / part / f"{row}.npz" for row in rows], data.examples.batch(rows.tolist())
        columns = {
            name: column.numpy() for name, column in (batch["features"] | {"y": batch["target"][:, None]}).items()
        }
        for row, file in enumerate(files):
            np.savez(file, **{name: column[row] for name, column in columns.items()})
        workers = min(8, torch.get_num_threads())
        loaders.append(
            DataLoader(
                FilePerClip(files), data.config.model.batch_size, True, num_workers=workers, persistent_workers=True
            )
        )
    optimiser, times_s = torch.optim.AdamW(net.dense.parameters()), []
    for _ in range(EPOCHS):
        start = time.perf_counter()
        for loader, learning in zip(loaders, (True, False), strict=True):
            for batch in loader:
                batch = {name: column.to(device) for name, column in batch.items()}
                with torch.set_grad_enabled(learning):
                    loss = (net.dense.train(learning)(Inputs(batch, {}), net.vectors) - batch["y"]).square().mean()
                if learning:
                    optimiser.zero_grad()
                    loss.backward()
                    optimiser.step()
        loss.item()
        times_s.append(time.perf_counter() - start)
    print(json.dumps([float(ours_s), float(np.median(times_s[1:]))]))


if __name__ == "__main__":
    if sys.argv[1] == "fill":
        fill(Path(sys.argv[2]), int(sys.argv[3]))
    else:
        epochs(Path(sys.argv[2]))
