"""Fit a saliency head on fixations, by log-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image
from torch import Tensor

from vimem.backbones.registry import load_backbone
from vimem.data.tables import Column, read_table
from vimem.device import choose_device
from vimem.features.head import Head
from vimem.features.saliency import FRAMES, MAP_SIZE, log_density
from vimem.progress import progress
from vimem.video.images.still import read_image

HIDDEN, CELLS = 128, 28  # the readout's width, and the side of the grid that it paints
BATCH, RATE, DECAY, DROPOUT = 16, 2e-3, 0.3, 0.2
SMALLEST_CROP, DRAWN_FIXATIONS = 0.7, 2000
CPU = torch.device("cpu")


@dataclass(frozen=True)
class Viewed:
    picture: Image.Image
    fixations: np.ndarray  # (F, 2) y and x, from 0 to 1


def read_gaze(folder: Path) -> list[Viewed]:
    table = read_table(folder / "fixations.csv", [Column("file"), Column("x", "number"), Column("y", "number")])
    viewed = []
    for file, rows in table.groupby("file"):
        image = read_image(folder / "images" / str(file))
        viewed.append(
            Viewed(Image.fromarray(image), np.clip(rows[["y", "x"]].to_numpy() / image.shape[:2], 0, 1 - 1e-6))
        )
    return viewed


def labelled_by(teacher: Head, photographs: Sequence[Path]) -> list[Viewed]:
    """Model-labelled fixations, drawn from another head's maps, for photographs that nobody's eyes were tracked on."""
    rng, pictures = np.random.default_rng(0), [Image.fromarray(read_image(path)) for path in photographs]
    viewed = []
    for picture, density in zip(pictures, _densities(teacher, pictures).flatten(1).double().numpy(), strict=True):
        cells = np.stack(
            np.unravel_index(rng.choice(density.size, DRAWN_FIXATIONS, p=density / density.sum()), MAP_SIZE), 1
        )
        viewed.append(Viewed(picture, (cells + rng.random(cells.shape)) / MAP_SIZE))
    return viewed


def with_crops(viewed: Sequence[Viewed], copies: int) -> list[Viewed]:
    """Each picture whole, then in random crops, of which every other one is mirrored."""
    rng, views = np.random.default_rng(0), []
    for one in viewed:
        for copy in range(copies):
            size = rng.uniform(SMALLEST_CROP, 1, 2) if copy else np.ones(2)
            corner = rng.random(2) * (1 - size)
            box = np.concatenate([corner[::-1], (corner + size)[::-1]]) * np.tile(one.picture.size, 2)
            picture, fixations = one.picture.resize(FRAMES.size, box=tuple(box)), (one.fixations - corner) / size
            if copy % 2:
                picture, fixations = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT), fixations * (1, -1) + (0, 1)
            views.append(Viewed(picture, fixations))
    return views


def fit(backbone: str, viewed: Sequence[Viewed], epochs: int) -> Head:
    tokens = _tokens(backbone, [one.picture for one in viewed])
    counts = [np.histogram2d(*one.fixations.T, MAP_SIZE, [(0, 1), (0, 1)])[0] / len(one.fixations) for one in viewed]
    targets = torch.tensor(np.stack(counts), dtype=torch.float32)

    torch.manual_seed(0)
    readouts = {
        f"{backbone}.hidden": torch.randn(HIDDEN, tokens.shape[-1]) * 0.005,
        f"{backbone}.hidden_bias": torch.zeros(HIDDEN),
        f"{backbone}.readout": torch.randn(1, HIDDEN).repeat((CELLS // tokens.shape[1]) ** 2, 1) * 0.03,
    }
    priors = {"centre_bias": torch.zeros(9, 12), "log_blur": torch.tensor([0.025, 0.02]).log()}
    weights = {name: tensor.requires_grad_() for name, tensor in (readouts | priors).items()}
    groups = [{"params": list(readouts.values())}, {"params": list(priors.values()), "weight_decay": 0}]
    optimiser = torch.optim.AdamW(groups, weight_decay=DECAY)
    batches = [rows for _ in range(epochs) for rows in torch.randperm(len(targets)).split(BATCH)]
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, [RATE, 10 * RATE], len(batches), pct_start=0.1)
    for rows in progress(batches, "Saliency", unit="step"):
        kept = tokens[rows] * F.dropout(torch.ones(len(rows), 1, 1, tokens.shape[-1]), DROPOUT)
        optimiser.zero_grad()
        (-(log_density(weights, {backbone: kept}) * targets[rows]).sum() / len(rows)).backward()
        optimiser.step()
        schedule.step()
    return Head((backbone,), {name: tensor.detach().half().numpy() for name, tensor in weights.items()})


def auc_and_nss(head: Head, viewed: Sequence[Viewed]) -> tuple[float, float]:
    """Means over the pictures, at each one's own size. AUC sets the fixated pixels against all pixels."""
    figures = []
    for one, density in zip(viewed, _densities(head, [one.picture for one in viewed]), strict=True):
        full = F.interpolate(density[None, None], one.picture.size[::-1], mode="bilinear")[0, 0].numpy()
        fixated = full[tuple((one.fixations * full.shape).astype(int).T)]
        auc = np.searchsorted(np.sort(full, axis=None), fixated).mean() / full.size
        figures.append((auc, (fixated.mean() - full.mean()) / full.std()))
    auc, nss = np.mean(figures, 0)
    return float(auc), float(nss)


def _densities(head: Head, pictures: list[Image.Image]) -> Tensor:
    (backbone,) = head.backbones
    return torch.cat(
        [log_density(head.on(CPU), {backbone: part}).exp() for part in _tokens(backbone, pictures).split(64)]
    )


def _tokens(backbone: str, pictures: list[Image.Image]) -> Tensor:
    device = choose_device()
    frames = torch.from_numpy(np.stack([picture.resize(FRAMES.size) for picture in pictures]))
    parts = progress(frames.split(20), backbone, unit="batch")
    return torch.cat([load_backbone(backbone, device)(part.to(device)).maps.cpu() for part in parts])
