"""Score clips, with or without an explanation. Every score that vimem gives for a new clip is computed here."""

import time
from collections.abc import Iterator, Mapping
from itertools import pairwise

import numpy as np

from vimem.cache import Cache
from vimem.device import plain_autograd
from vimem.errors import ClipError, VimemError
from vimem.extraction.cached import Outcomes, extract
from vimem.extraction.compute import Extracted
from vimem.model.bundle import Bundle
from vimem.model.windows import Scored, score_windows
from vimem.predict.explain import Explainer, explained
from vimem.predict.request import Request
from vimem.predict.summary import summarise
from vimem.results import ClipScore, Detail

MOST_CLIPS_AT_ONCE = 32
LONGEST_WAIT_S = 0.05  # for more clips to score together with one that is ready


def score(
    bundle: Bundle, checksum: str, requests: Mapping[int, Request], cache: Cache, detail: Detail
) -> Iterator[tuple[int, ClipScore]]:
    """Yield (request's number, its result) as they become ready. `checksum` stands for the model."""
    if detail != "scores" and not bundle.features:
        raise VimemError("this model does not look at the video, so it has scores but no frames or shots to show")
    numbers, listed = list(requests), list(requests.values())
    if bundle.features:
        key = cache.namespace("results", __name__, checksum, detail)
        explainer = None if detail == "scores" else Explainer(bundle, listed, key, with_frames=detail == "frames")
        sources = [request.source for request in listed]
        outcomes = extract(sources, bundle.features, bundle.net.margins.device, cache, explainer, (), bundle.shortcuts)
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
                result = summarise(request, clip, scores[position], bundle.about)
                yield (
                    numbers[position],
                    explained(result, clip.details) if detail == "frames" else result,
                )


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


def _score_windows(bundle: Bundle, clips: list[tuple[Request, Extracted]]) -> list[Scored]:
    if not clips:
        return []
    with plain_autograd():
        values = [clip.values | request.given for request, clip in clips]
        captions = [request.captions for request, _ in clips]
        scored = score_windows(bundle, bundle.inputs(values, captions), captions)
    edges = np.cumsum([0, *(len(clip.spans_s) for _, clip in clips)])
    return [scored[start:end] for start, end in pairwise(edges)]
