"""Look inside a window: each frame's own score, where people will look, and which regions move the score."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import torch
import torch.nn.functional as F
from torch import Tensor

from vimem.backbones.vit_configs import VITS
from vimem.cache import Arrays, key_of
from vimem.extraction.compute import values_of
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.embedding import Embedding
from vimem.features.finetune import FineTuned
from vimem.features.frame_memorability import FrameMemorability
from vimem.features.saliency import FRAMES, MAP_SIZE
from vimem.model.bundle import Bundle
from vimem.model.inputs import Inputs
from vimem.predict.request import Request
from vimem.results import ClipResult, ClipScore
from vimem.video.frames import EVEN, Frames, Sampling, Window

SHOWN = Sampling(EVEN, (384, 384), fit="whole")
EVERY_FRAME = replace(FRAMES, positions=EVEN)
SEQUENCE = "sequence"
REGION_GRID = (28, 28)
PER_FRAME = ("times_s", "frames", "frame_scores", "saliency", "regions", "attention")  # fields of ClipResult
MOST_FRAMES = 24  # of a long video


class Explainer:
    """An Inspector whose details are a window's score, its best frame's time, and the arrays in PER_FRAME."""

    def __init__(self, bundle: Bundle, requests: Sequence[Request], model_key: str) -> None:
        self._bundle, self._requests, self._model_key = bundle, requests, model_key
        own = {one for feature in bundle.features.values() if feature.of_pictures for one in feature.samplings}
        self.features: Collection[Feature] = [bundle.saliency]
        each_frame = {replace(sampling, positions=EVEN) for sampling in own}
        self.samplings: Collection[Sampling] = each_frame | {SHOWN, EVERY_FRAME}

    def key(self, source: int) -> str:
        return key_of(self._model_key, self._requests[source].inputs_key)

    def __call__(self, batch: Batch, values: Arrays) -> list[Arrays]:
        bundle, requests = self._bundle, [self._requests[source] for source in batch.sources]
        clips = [{name: array[[row]] for name, array in values.items()} for row in range(len(requests))]
        inputs = bundle.inputs(
            [clip | request.given for clip, request in zip(clips, requests, strict=True)],
            [request.captions for request in requests],
        )
        scores = _frame_scores(bundle, batch, inputs)
        regions = _regions(bundle, batch, scores)
        with torch.no_grad():
            saliency = bundle.saliency.density(batch, EVERY_FRAME)
            window_scores = bundle.net(inputs)[:, 0].cpu().numpy()
            attention = _attention(bundle, inputs)

        details = []
        for row, window in enumerate(batch.windows):
            shown, box = window.frames[SHOWN], window.picture_box
            frame_scores = scores[row].detach().cpu().numpy()
            arrays = {"times_s": shown.times_s, "frames": shown.pixels, "frame_scores": frame_scores}
            arrays["saliency"] = _over_whole_frame(saliency[row], box, MAP_SIZE)
            if regions is not None:
                arrays["regions"] = _over_whole_frame(regions[row], box, REGION_GRID)
            if attention is not None:  # a frame that stands in several places has the weight of them all
                arrays["attention"] = (shown.times_s[:, None] == shown.times_s) @ attention[row]
            best = frame_scores.argmax(0, keepdims=True)
            kept = best if window.share < 1 else np.unique(shown.times_s, return_index=True)[1]
            summary = {"score": window_scores[[row]], "best_frame_s": shown.times_s[best]}
            details.append(summary | {name: array[kept] for name, array in arrays.items()})
        return details

    def thin_out(self, details: list[Arrays]) -> None:
        if len(with_frames := [window for window in details if "frames" in window]) > MOST_FRAMES:
            worst = min(reversed(with_frames), key=lambda window: window["score"].item())
            for name in worst.keys() & PER_FRAME:
                del worst[name]


def explained(result: ClipScore, details: list[Arrays]) -> ClipResult:
    windows = result.windows | {"best_frame_s": np.concatenate([window["best_frame_s"] for window in details])}
    kept = sorted((window for window in details if "frames" in window), key=lambda window: window["times_s"][0])
    per_frame: dict[str, Any] = {
        name: np.concatenate([each[name] for each in kept]) for name in kept[0].keys() & PER_FRAME
    }
    return ClipResult(**vars(replace(result, windows=windows)), **per_frame)


def _frame_scores(bundle: Bundle, batch: Batch, inputs: Inputs) -> Tensor:
    """(B, 10) what the model would give if the picture stood still on each frame, with all else as in the clip."""
    owners = torch.arange(len(batch.windows)).repeat_interleave(len(EVEN))
    stills = replace(
        batch,
        windows=[_still(window, frame) for window in batch.windows for frame in range(len(EVEN))],
        sources=[batch.sources[owner] for owner in owners],
    )
    pictorial = {name: feature for name, feature in bundle.features.items() if feature.of_pictures}
    repeated = inputs[owners]
    values = repeated.values | {name: values_of(feature, stills) for name, feature in pictorial.items()}
    return bundle.net(Inputs(values, repeated.present))[:, 0].view(-1, len(EVEN))


def _attention(bundle: Bundle, inputs: Inputs) -> np.ndarray | None:
    """(B, 10) the weights with which the network pools the frames."""
    if bundle.net.dense is None or SEQUENCE not in bundle.net.dense.temporal:
        return None
    fork: Any = bundle.net.dense.temporal[SEQUENCE]
    return fork.attention(bundle.net.scalers[SEQUENCE](inputs.values[SEQUENCE])).cpu().numpy()


def _still(window: Window, frame: int) -> Window:
    frames = {}
    for sampling in window.frames:
        if replace(sampling, positions=EVEN) in window.frames and sampling.run == 1 and sampling != SHOWN:
            source, count = window.frames[replace(sampling, positions=EVEN)], len(sampling.positions)
            pixels = np.broadcast_to(source.pixels[frame], (count, *source.pixels.shape[1:]))
            frames[sampling] = Frames(np.full(count, source.times_s[frame]), pixels)
    return replace(window, frames=frames)


def _regions(bundle: Bundle, batch: Batch, scores: Tensor) -> Tensor | None:
    """(B, 10, 28, 28) by how much each place raises its frame's score."""
    traced = [one for one in bundle.features.values() if isinstance(one, Embedding | FrameMemorability | FineTuned)]
    names = {name for feature in traced for name in feature.backbones} & VITS.keys()
    if not (names and scores.requires_grad):
        return None
    grids, gain = [], 256 / bundle.net.label_scale[1, 0]  # the gain keeps small gradients from vanishing in 16 bits
    for name in sorted(names):
        patches = batch.attributions(name, EVERY_FRAME, gain * scores.sum()) / gain  # (B, 10, rows, columns)
        share = patches[0, 0].numel() / math.prod(REGION_GRID)
        grids.append(share * F.interpolate(patches, REGION_GRID, mode="bilinear"))
    return torch.stack(grids).sum(0)


def _over_whole_frame(maps: Tensor, box: tuple[float, float, float, float], size: tuple[int, int]) -> np.ndarray:
    """Put (T, h, w) maps of the picture back between its black bars, keeping their sums."""
    top, left, bottom, right = (round(edge * side) for edge, side in zip(box, size * 2, strict=True))
    top, left = min(top, bottom - 1), min(left, right - 1)
    inside = F.interpolate(maps[None], (bottom - top, right - left), mode="area")[0]
    inside = inside * (maps.abs().sum((1, 2), True) / inside.abs().sum((1, 2), True).clamp(min=1e-12))
    return F.pad(inside, (left, size[1] - right, top, size[0] - bottom)).cpu().numpy()
