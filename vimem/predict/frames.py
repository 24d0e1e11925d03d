"""Look inside a window: each frame's own score, where people will look, and which regions move the score."""

import math
from dataclasses import dataclass, replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.features.batch import Batch
from vimem.features.embedding import WHOLE_VIEW
from vimem.features.saliency import MAP_SIZE
from vimem.model.bundle import Bundle
from vimem.model.inputs import Inputs
from vimem.video.frames import EVEN, Frames, Sampling, Window

SHOWN = Sampling(EVEN, (384, 384), fit="whole")
EVERY_FRAME = replace(WHOLE_VIEW, positions=EVEN)
REGION_GRID = (28, 28)


@dataclass(frozen=True, eq=False)
class FrameDetails:
    """The fields of ClipResult that have a row per frame."""

    times_s: np.ndarray
    frames: np.ndarray
    frame_scores: np.ndarray
    saliency: np.ndarray
    regions: np.ndarray | None

    def __getitem__(self, rows: np.ndarray) -> "FrameDetails":
        return FrameDetails(*(None if part is None else part[rows] for part in vars(self).values()))  # type: ignore[arg-type]


def samplings_for(bundle: Bundle) -> set[Sampling]:
    own = {sampling for feature in bundle.features.values() for sampling in feature.samplings}
    return own | {replace(sampling, positions=EVEN) for sampling in own if sampling.run == 1} | {SHOWN, EVERY_FRAME}


def look_inside(bundle: Bundle, batch: Batch, inputs: Inputs) -> list[FrameDetails]:
    """A frame's score is what the model would give if the picture stood still on it, with all else as in the clip."""
    owners = torch.arange(len(batch.windows)).repeat_interleave(len(EVEN))
    stills = replace(
        batch,
        windows=[_still(window, frame) for window in batch.windows for frame in range(len(EVEN))],
        sources=[batch.sources[owner] for owner in owners],
    )
    pictorial = {name: feature for name, feature in bundle.features.items() if feature.samplings[0].run == 1}
    repeated = inputs[owners]
    values = repeated.values | {name: feature(stills) for name, feature in pictorial.items()}
    scores = bundle.net(Inputs(values, repeated.present))
    regions = _regions(bundle, batch, scores)

    with torch.no_grad():
        saliency = bundle.saliency.density(batch, EVERY_FRAME)
    details = []
    for row, window in enumerate(batch.windows):
        shown, box = window.frames[SHOWN], window.picture_box
        every = FrameDetails(
            shown.times_s,
            shown.pixels,
            scores.detach().view(-1, len(EVEN))[row].cpu().numpy(),
            _over_whole_frame(saliency[row], box, MAP_SIZE),
            None if regions is None else _over_whole_frame(regions[row], box, REGION_GRID),
        )
        details.append(every[np.unique(shown.times_s, return_index=True)[1]])
    return details


def _still(window: Window, frame: int) -> Window:
    frames = {}
    for sampling in window.frames:
        if sampling.run == 1 and sampling != SHOWN:
            source, count = window.frames[replace(sampling, positions=EVEN)], len(sampling.positions)
            pixels = np.broadcast_to(source.pixels[frame], (count, *source.pixels.shape[1:]))
            frames[sampling] = Frames(np.full(count, source.times_s[frame]), pixels)
    return replace(window, frames=frames)


def _regions(bundle: Bundle, batch: Batch, scores: Tensor) -> Tensor | None:
    """(B, 10, 28, 28) by how much each place raises its frame's score."""
    names = {
        name
        for key in ("embedding", "frame_memorability")
        if key in bundle.features
        for name in bundle.features[key].backbones
    }
    if not (names and scores.requires_grad):
        return None
    grids, gain = [], 256 / bundle.net.label_scale[1]  # the gain keeps small gradients from vanishing in 16 bits
    for name in sorted(names):
        pulls = batch.pulls(name, EVERY_FRAME, gain * scores.sum()) / gain  # (B, 10, rows, columns)
        grids.append(F.interpolate(pulls, REGION_GRID, mode="bilinear") * pulls[0, 0].numel() / math.prod(REGION_GRID))
    return torch.stack(grids).sum(0)


def _over_whole_frame(maps: Tensor, box: tuple[float, float, float, float], size: tuple[int, int]) -> np.ndarray:
    """Put (T, h, w) maps of the picture back between its black bars, keeping their sums."""
    top, left, bottom, right = (round(edge * side) for edge, side in zip(box, size * 2, strict=True))
    top, left = min(top, bottom - 1), min(left, right - 1)
    inside = F.interpolate(maps[None], (bottom - top, right - left), mode="area")[0]
    inside = inside * (maps.abs().sum((1, 2), True) / inside.abs().sum((1, 2), True).clamp(min=1e-12))
    return F.pad(inside, (left, size[1] - right, top, size[0] - bottom)).cpu().numpy()
