"""Look inside a window: each frame's own score, and for the frames that are shown, their maps."""

import math
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from vimem.cache import Arrays, key_of
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.screening import SCREENING
from vimem.model.bundle import Bundle
from vimem.model.inputs import Inputs
from vimem.model.windows import NEVER, score_windows
from vimem.predict.maps import EVERY_FRAME, frame_maps, scores_as_stills, traces_whole_clips
from vimem.predict.request import Request
from vimem.results import ClipResult, ClipScore
from vimem.video.frames import EVEN, Cuts, Sampling, Window

SHOWN = Sampling(EVEN, (384, 384), fit="whole")
TIMES = Sampling(EVEN, (1, 1))
SEQUENCE = "sequence"
# Fields of ClipResult
PER_FRAME = ("times_s", "frames", "frame_scores", "saliency", "regions", "attention", "last_resort")
MOST_FRAMES = 24  # of a long video, unless it has more shots
FULL_SIZE_FRAMES = 128  # each time that there are four times as many, they are halved in size
RANK_STEP_SD = 100  # puts any frame of footage above any title


class Explainer:
    """An Inspector that finds shots and best frames, and `with_frames` keeps the arrays in PER_FRAME too."""

    def __init__(self, bundle: Bundle, requests: Sequence[Request], model_key: str, with_frames: bool) -> None:
        self._bundle, self._requests, self._model_key, self._with_frames = bundle, requests, model_key, with_frames
        self.features: Collection[Feature] = [bundle.saliency] if with_frames and bundle.saliency else []
        pictorial = [one for one in bundle.features.values() if one.of_pictures and SCREENING not in bundle.features]
        each_frame = {replace(sampling, positions=EVEN) for feature in pictorial for sampling in feature.samplings}
        self.samplings: Collection[Sampling] = each_frame | {TIMES, *((SHOWN, EVERY_FRAME) if with_frames else ())}

    def key(self, source: int) -> str:
        return key_of(self._model_key, self._requests[source].inputs_key)

    def traces(self, batch: Batch) -> bool:
        """Of a whole clip every frame is shown. Of other windows one is at most, which is cheaper to encode again."""
        whole = any(window.share == 1 for window in batch.windows)
        return self._with_frames and whole and traces_whole_clips(self._bundle)

    def cuts(self, source: int) -> Cuts:
        return self._requests[source].cuts

    def __call__(self, batch: Batch, values: Arrays) -> list[Arrays]:
        bundle, requests = self._bundle, [self._requests[source] for source in batch.sources]
        clips = [{name: array[[row]] for name, array in values.items()} | one.given for row, one in enumerate(requests)]
        captions = [request.captions for request in requests]
        inputs = bundle.inputs(clips, captions)
        scored = score_windows(bundle, inputs, captions)
        if SCREENING in bundle.features:
            all_scores = _in_both_views(scored.frame_scores)
        else:
            every_frame = [(row, frame) for row in range(len(clips)) for frame in range(len(EVEN))]
            all_scores = scores_as_stills(bundle, batch, inputs, every_frame).view(len(clips), -1).cpu().numpy()
        attention = _attention(bundle, inputs) if self._with_frames else None

        details, shown = [], []
        for row, window in enumerate(batch.windows):
            times_s, ranks = window.frames[TIMES].times_s, scored.frame_ranks[row]
            same = times_s[:, None] == times_s  # a frame can stand in several places
            scores = same @ all_scores[row] / same.sum(1)
            merits = scores - RANK_STEP_SD * float(bundle.net.label_scale[1, 0]) * ranks
            best = merits.argmax(0, keepdims=True)
            shot_start_s = math.nan if window.shot_start_s is None else window.shot_start_s
            facts = {"regular": window.regular, "shot_start_s": shot_start_s, "video_end_s": window.video_end_s}
            details.append(found := {name: np.array([fact]) for name, fact in facts.items()})
            found |= {"score": scored.scores[row, 0, :1], "best_frame_s": times_s[best], "merit": merits[best]}
            if self._with_frames and len(kept := _frames_to_show(window, best, ranks)):
                arrays = {"times_s": times_s, "frames": window.frames[SHOWN].pixels, "frame_scores": scores}
                arrays |= {"last_resort": ranks > 0} | (
                    {} if attention is None else {"attention": same @ attention[row]}
                )
                found |= {name: array[kept] for name, array in arrays.items()} | {"halvings": np.zeros(1, int)}
                shown += [(row, int(frame)) for frame in kept]
        for row, maps in frame_maps(bundle, batch, inputs, shown).items():
            details[row] |= maps
        return details

    def thin_out(self, details: list[Arrays]) -> None:
        shown = [window for window in details if "frames" in window]
        if len(shown) > FULL_SIZE_FRAMES and len(details) % (1 + len(shown) // 32):  # or the time would be quadratic
            return
        by_merit = sorted(shown, key=lambda window: window["merit"].item())
        needed = set({window["shot_start_s"].item(): id(window) for window in by_merit}.values())
        spare = sorted((one for one in reversed(shown) if id(one) not in needed), key=lambda one: one["score"].item())
        for window in spare[: max(0, len(shown) - MOST_FRAMES)]:
            for name in window.keys() & PER_FRAME:
                del window[name]
        halvings = math.ceil(math.log(max(1, len(shown) / FULL_SIZE_FRAMES), 4))
        for window in shown:
            while "frames" in window and window["halvings"] < halvings:
                _halve(window)


def explained(result: ClipScore, details: list[Arrays]) -> ClipScore:
    """A ClipResult, unless no frame of footage was found to show."""
    if result.error or not any("frames" in window for window in details):
        return result
    kept = sorted((window for window in details if "frames" in window), key=lambda window: window["regular"].item())
    while len({window["halvings"].item() for window in kept}) > 1:
        _halve(min(kept, key=lambda window: window["halvings"].item()))
    joined = {name: np.concatenate([window[name] for window in kept]) for name in kept[0].keys() & PER_FRAME}
    in_order = np.unique(joined["times_s"], return_index=True)[1]
    per_frame: dict[str, Any] = {name: array[in_order] for name, array in joined.items()}
    return ClipResult(**vars(result.without_frames()), **per_frame)


def _frames_to_show(window: Window, best: np.ndarray, ranks: np.ndarray) -> np.ndarray:
    if window.share == 1:
        frames = np.unique(window.frames[TIMES].times_s, return_index=True)[1]
    else:
        frames = best[: window.shot_start_s is not None]
    return frames[ranks[frames] < NEVER]


def _in_both_views(scores: np.ndarray) -> np.ndarray:
    """(B, 10) frames take turns at the two views. This takes out the usual difference between those."""
    signs = np.resize([1, -1], scores.shape[1])
    above_neighbours = scores[:, 1:-1] - (scores[:, :-2] + scores[:, 2:]) / 2
    return scores - signs * np.median(signs[1:-1] * above_neighbours, 1, keepdims=True) / 2


def _attention(bundle: Bundle, inputs: Inputs) -> np.ndarray | None:
    """(B, 10) the weights with which the network pools the frames."""
    if bundle.net.dense is None or SEQUENCE not in bundle.net.dense.temporal:
        return None
    fork: Any = bundle.net.dense.temporal[SEQUENCE]
    return fork.attention(bundle.net.scalers[SEQUENCE](inputs.values[SEQUENCE])).cpu().numpy()


def _halve(window: Arrays) -> None:
    window["halvings"] = window["halvings"] + 1
    window["frames"] = np.stack([np.asarray(Image.fromarray(frame).reduce(2)) for frame in window["frames"]])
    count, height, width = window["saliency"].shape
    if height % 2 == width % 2 == 0:
        window["saliency"] = window["saliency"].reshape(count, height // 2, 2, width // 2, 2).sum((2, 4))
