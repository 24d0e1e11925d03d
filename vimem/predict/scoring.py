"""Score clips, with or without an explanation. Every score that vimem gives for a new clip is computed here."""

import time
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch

from vimem.cache import Cache
from vimem.device import plain_autograd
from vimem.errors import ClipError, VimemError
from vimem.extraction.cached import Outcomes, extract
from vimem.extraction.compute import Extracted
from vimem.model.bundle import Bundle
from vimem.predict.explain import Explainer, explained
from vimem.predict.request import Request
from vimem.results import LONG_TERM, SCORES, ClipScore

MOST_CLIPS_AT_ONCE = 32
LONGEST_WAIT_S = 0.05  # for more clips to score together with one that is ready


def score(
    bundle: Bundle, checksum: str, requests: Mapping[int, Request], cache: Cache, explain: bool
) -> Iterator[tuple[int, ClipScore]]:
    """Yield (request's number, its result) as they become ready. `checksum` stands for the model."""
    if explain and not bundle.features:
        raise VimemError("this model does not look at the video, so it has scores but no frames to show")
    numbers, listed = list(requests), list(requests.values())
    if bundle.features:
        explainer = Explainer(bundle, listed, cache.namespace("results", __name__, checksum)) if explain else None
        sources = [request.source for request in listed]
        outcomes = extract(sources, bundle.features, bundle.net.margins.device, cache, explainer)
    else:
        if bundle.text:  # all at once, as captions of like length are encoded together
            bundle.text([request.captions for request in listed], bundle.net.margins.device)
        outcomes = ((position, _without_video(bundle, request)) for position, request in enumerate(listed))

    for chunk in _chunks(outcomes):
        clips = {position: clip for position, clip in chunk if isinstance(clip, Extracted)}
        rows = _score_windows(bundle, [(listed[position], clip) for position, clip in clips.items()])
        scores = dict(zip(clips, rows, strict=True))
        for position, clip in chunk:
            request = listed[position]
            if isinstance(clip, ClipError):
                yield numbers[position], request.failed(str(clip))
            else:
                yield numbers[position], _result(request, clip, scores[position])


def _without_video(bundle: Bundle, request: Request) -> Extracted | ClipError:
    has_words = bundle.vocabulary and bundle.vocabulary.encode([request.captions]).any()
    if request.given or has_words or (bundle.text and request.captions):
        return Extracted(np.full((1, 2), np.nan), {})  # the clip is not opened, so it has no times
    return ClipError("this model reads captions alone, and this clip has none that it knows")


def _chunks(outcomes: Outcomes) -> Iterator[list[tuple[int, Extracted | ClipError]]]:
    """Clips that come quickly, as from the cache, are scored together. The others are not kept waiting."""
    chunk, began_s = [], time.monotonic()
    for outcome in outcomes:
        chunk.append(outcome)
        if len(chunk) == MOST_CLIPS_AT_ONCE or time.monotonic() - began_s > LONGEST_WAIT_S:
            yield chunk
            chunk, began_s = [], time.monotonic()
    yield chunk


def _score_windows(bundle: Bundle, clips: list[tuple[Request, Extracted]]) -> list[np.ndarray]:
    """Each clip's (W, 3, tasks): score, low, high."""
    if not clips:
        return []
    with plain_autograd(), torch.no_grad():
        inputs = bundle.inputs(
            [clip.values | request.given for request, clip in clips], [request.captions for request, _ in clips]
        )
        rows = bundle.net.interval(bundle.net(inputs), bundle.net.variants(inputs)).cpu().numpy()
    return np.split(rows.astype(float), np.cumsum([len(clip.spans_s) for _, clip in clips])[:-1])


def _result(request: Request, clip: Extracted, scores: np.ndarray) -> ClipScore:
    if not np.isfinite(scores).all():
        return request.failed("its score came out as not a number")
    columns = dict(zip(SCORES + LONG_TERM, scores.T.reshape(-1, len(scores)), strict=False))
    windows = {"start_s": clip.spans_s[:, 0], "end_s": clip.spans_s[:, 1]} | columns
    means: dict[str, Any] = {name: float(column.mean()) for name, column in columns.items()}
    result = ClipScore(file=request.name, **means, note=clip.note, caption=request.caption, windows=windows)
    return explained(result, clip.details) if clip.details else result
