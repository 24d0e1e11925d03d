"""Fit the saliency head on fixations, by log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.data.tables import Column, read_table
from vimem.features.device import choose_device
from vimem.features.head import Head
from vimem.features.saliency import FRAMES, MAP_SIZE, log_density
from vimem.features.vit import load_vit
from vimem.progress import progress
from vimem.video.reader import read_windows
from vimem.video.still import read_image

HIDDEN, CELLS = 96, 28  # the readout's width, and the side of the grid that it paints
EPOCHS, BATCH, RATE, DECAY, DROPOUT = 16, 16, 2e-3, 0.3, 0.3


@dataclass(frozen=True)
class Gaze:
    frames: Tensor  # (N, 224, 224, 3)
    sizes: list[tuple[int, int]]  # each picture's own (height, width)
    fixations: list[np.ndarray]  # each picture's (F, 2) y and x, from 0 to 1


def read_gaze(folder: Path) -> Gaze:
    table = read_table(folder / "fixations.csv", [Column("file"), Column("x", "number"), Column("y", "number")])
    frames, sizes, fixations = [], [], []
    for file, rows in table.groupby("file"):
        image = read_image(folder / "images" / str(file))
        frames.append(next(read_windows(image, [FRAMES])).frames[FRAMES].pixels[0])
        sizes.append(image.shape[:2])
        fixations.append(np.clip(rows[["y", "x"]].to_numpy() / image.shape[:2], 0, 1 - 1e-6))
    return Gaze(torch.from_numpy(np.stack(frames)), sizes, fixations)


@torch.no_grad()
def encode(frames: Tensor, backbone: str) -> Tensor:
    """(2, N, rows, columns, C): the pictures' tokens, and those of their mirror images."""
    device = choose_device()
    vit, parts = load_vit(backbone, device), torch.cat([frames, frames.flip(2)]).split(10)
    return torch.cat([vit(part.to(device)).maps.cpu() for part in progress(parts, backbone, unit="batch")]).unflatten(
        0, (2, -1)
    )


def fit(maps: dict[str, Tensor], fixations: Sequence[np.ndarray]) -> Head:
    """`maps` holds what `encode` gives for each backbone."""
    counts = np.stack([np.histogram2d(*points.T, MAP_SIZE, [(0, 1), (0, 1)])[0] / len(points) for points in fixations])
    targets = torch.tensor(np.stack([counts, counts[..., ::-1]]), dtype=torch.float32).flatten(0, 1)
    tokens = {name: part.flatten(0, 1) for name, part in maps.items()}
    torch.manual_seed(0)
    readouts = {}
    for name, part in tokens.items():
        readouts[f"{name}.hidden"] = torch.randn(HIDDEN, part.shape[-1]) * 0.005
        readouts[f"{name}.hidden_bias"] = torch.zeros(HIDDEN)
        readouts[f"{name}.readout"] = torch.randn(1, HIDDEN).repeat((CELLS // part.shape[1]) ** 2, 1) * 0.03
    priors = {"centre_bias": torch.zeros(9, 12), "log_blur": torch.tensor([0.025, 0.02]).log()}
    weights = {name: tensor.requires_grad_() for name, tensor in (readouts | priors).items()}
    groups = [{"params": list(readouts.values())}, {"params": list(priors.values()), "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=DECAY)
    batches = [rows for _ in range(EPOCHS) for rows in torch.randperm(len(targets)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [RATE, 10 * RATE], len(batches), pct_start=0.1)
    for rows in progress(batches, "Saliency", unit="step"):
        kept = {
            name: part[rows] * F.dropout(torch.ones(len(rows), 1, 1, part.shape[-1]), DROPOUT)
            for name, part in tokens.items()
        }
        optimiser.zero_grad()
        (-(log_density(weights, kept) * targets[rows]).sum() / len(rows)).backward()
        optimiser.step()
        schedule.step()
    return Head(tuple(maps), {name: tensor.detach().half().numpy() for name, tensor in weights.items()})


def auc_and_nss(head: Head, maps: dict[str, Tensor], gaze: Gaze, rows: range) -> tuple[float, float]:
    """Means over the pictures, at each one's own size. AUC sets the fixated pixels against all pixels."""
    figures = []
    for row in rows:
        density = log_density(head.on(torch.device("cpu")), {name: part[0, [row]] for name, part in maps.items()}).exp()
        picture = F.interpolate(density[None], gaze.sizes[row], mode="bilinear")[0, 0].numpy()
        fixated = picture[tuple((gaze.fixations[row] * gaze.sizes[row]).astype(int).T)]
        auc = np.searchsorted(np.sort(picture, axis=None), fixated).mean() / picture.size
        figures.append((auc, (fixated.mean() - picture.mean()) / picture.std()))
    auc, nss = np.mean(figures, 0)
    return float(auc), float(nss)
