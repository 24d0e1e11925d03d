"""Score frames as if they were stills, and map where people will look and which regions move their scores."""

import math
from collections import defaultdict
from dataclasses import replace

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.backbones.vit_configs import VITS
from vimem.cache import Arrays
from vimem.extraction.compute import values_of
from vimem.features.batch import Batch
from vimem.features.embedding import Embedding
from vimem.features.finetune import FineTuned
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.saliency import FRAMES, MAP_SIZE
from vimem.features.screening import SCREENING
from vimem.model.bundle import Bundle
from vimem.model.inputs import Inputs
from vimem.video.frames import EVEN, Frames, Window

EVERY_FRAME, ONE_FRAME = replace(FRAMES, positions=EVEN), replace(FRAMES, positions=(0.5,))
REGION_GRID = (28, 28)
SIZES = {"saliency": MAP_SIZE, "regions": REGION_GRID}
LARGE_FRAMES_AT_ONCE = 2

Chosen = list[tuple[int, int]]  # the row of a window in its batch, and one of its ten frames


def scores_as_stills(bundle: Bundle, batch: Batch, inputs: Inputs, chosen: Chosen) -> Tensor:
    """(chosen,) what the model would give if the picture stood still on each frame, with all else as in the clip."""
    return _scores(bundle, _stills(batch, chosen), inputs[torch.tensor([row for row, _ in chosen])])


def frame_maps(bundle: Bundle, batch: Batch, inputs: Inputs, chosen: Chosen) -> dict[int, Arrays]:
    """By row, the `saliency` of its chosen frames, and their `regions` if the model has any."""
    if not (chosen and bundle.saliency):
        return {}
    step = len(chosen) if traces_whole_clips(bundle) else LARGE_FRAMES_AT_ONCE
    parts = [_maps(bundle, batch, inputs, chosen[first : first + step]) for first in range(0, len(chosen), step)]
    maps = {name: torch.cat([part[name] for part in parts]) for name in parts[0]}

    places = defaultdict(list)
    for place, (row, _) in enumerate(chosen):
        places[row].append(place)
    return {
        row: {
            name: _over_whole_frame(one[at], batch.windows[row].picture_box, SIZES[name]) for name, one in maps.items()
        }
        for row, at in places.items()
    }


def traces_whole_clips(bundle: Bundle) -> bool:
    """CLIP has 50 tokens. For the other backbones, the gradients of ten frames would take most of a gigabyte."""
    return {name for feature in bundle.features.values() for name in feature.backbones} & VITS.keys() <= {"clip"}


def _maps(bundle: Bundle, batch: Batch, inputs: Inputs, chosen: Chosen) -> dict[str, Tensor]:
    assert bundle.saliency
    usable = {key: encodings for key, encodings in batch.encoded.items() if batch.trace or key[1] != ONE_FRAME.fit}
    stills = replace(_stills(batch, chosen), trace=True, encoded=usable)
    with torch.enable_grad():
        head = bundle.features.get(FrameMemorability.name)
        if SCREENING in bundle.features and isinstance(head, FrameMemorability):
            scores = head.of_view(stills, ONE_FRAME)
        else:
            scores = _scores(bundle, stills, inputs[torch.tensor([row for row, _ in chosen])])
        regions = _regions(bundle, stills, scores)
    return {"saliency": bundle.saliency.density(stills, ONE_FRAME)[:, 0]} | (
        {} if regions is None else {"regions": regions}
    )


def _stills(batch: Batch, chosen: Chosen) -> Batch:
    windows = [_still(batch.windows[row], frame) for row, frame in chosen]
    return replace(batch, windows=windows, sources=[batch.sources[row] for row, _ in chosen])


def _still(window: Window, frame: int) -> Window:
    frames = {}
    for sampling in (*window.frames, ONE_FRAME):
        if sampling.run == 1 and (source := window.frames.get(replace(sampling, positions=EVEN))):
            pixels = np.broadcast_to(source.pixels[frame], (len(sampling.positions), *source.pixels.shape[1:]))
            frames[sampling] = Frames(np.full(len(pixels), source.times_s[frame]), pixels)
    return replace(window, frames=frames)


def _scores(bundle: Bundle, stills: Batch, inputs: Inputs) -> Tensor:
    pictorial = {name: values_of(feature, stills) for name, feature in bundle.features.items() if feature.of_pictures}
    return bundle.net(Inputs(inputs.values | pictorial, inputs.present))[:, 0]


def _regions(bundle: Bundle, stills: Batch, scores: Tensor) -> Tensor | None:
    """(B, 28, 28) by how much each place raises its frame's score."""
    traced = [one for one in bundle.features.values() if isinstance(one, Embedding | FrameMemorability | FineTuned)]
    names = {name for feature in traced for name in feature.backbones} & VITS.keys()
    if not (names and scores.requires_grad):
        return None
    grids, gain = [], 256 / bundle.net.label_scale[1, 0]  # the gain keeps small gradients from vanishing in 16 bits
    for name in sorted(names):
        patches = stills.attributions(name, ONE_FRAME, gain * scores.sum()) / gain  # (B, 1, rows, columns)
        share = patches[0, 0].numel() / math.prod(REGION_GRID)
        grids.append(share * F.interpolate(patches, REGION_GRID, mode="bilinear")[:, 0])
    return torch.stack(grids).sum(0)


def _over_whole_frame(maps: Tensor, box: tuple[float, float, float, float], size: tuple[int, int]) -> np.ndarray:
    """Put (T, h, w) maps of the picture back between its black bars, keeping their sums."""
    top, left, bottom, right = (round(edge * side) for edge, side in zip(box, size * 2, strict=True))
    top, left = min(top, bottom - 1), min(left, right - 1)
    inside = F.interpolate(maps[None], (bottom - top, right - left), mode="area")[0]
    inside = inside * (maps.abs().sum((1, 2), True) / inside.abs().sum((1, 2), True).clamp(min=1e-12))
    return F.pad(inside, (left, size[1] - right, top, size[0] - bottom)).detach().cpu().numpy()
