"""Scores for each window of each clip."""

from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from vimem.errors import ClipError
from vimem.features.cache import Cache
from vimem.features.extraction import Extracted, compute, extract
from vimem.model.bundle import Bundle
from vimem.predict.request import Request

CLIPS_AT_ONCE = 32


def score(bundle: Bundle, requests: Sequence[Request], cache: Cache) -> Iterator[tuple[int, np.ndarray | ClipError]]:
    """Yield (request number, (W, 5) start_s, end_s, score, low, high), or its fault, as they become ready."""
    outcomes = _features(bundle, requests, cache)
    while chunk := list(islice(outcomes, CLIPS_AT_ONCE)):
        yield from ((number, outcome) for number, outcome in chunk if isinstance(outcome, ClipError))
        if not (clips := {number: outcome for number, outcome in chunk if isinstance(outcome, Extracted)}):
            continue
        inputs = bundle.inputs(
            [clip.values | requests[number].official for number, clip in clips.items()],
            [requests[number].captions for number in clips],
        )
        with torch.no_grad():
            scores = bundle.net.interval(bundle.net(inputs), bundle.net.variants(inputs))
        for (number, clip), rows in zip(
            clips.items(), scores.split([len(clip.spans_s) for clip in clips.values()]), strict=True
        ):
            yield number, np.hstack([clip.spans_s, rows.cpu().numpy()])


def _features(bundle: Bundle, requests: Sequence[Request], cache: Cache) -> Iterator[tuple[int, Extracted | ClipError]]:
    device, sources = bundle.net.margins.device, [request.source for request in requests]
    if not bundle.features:
        for number, request in enumerate(requests):
            if request.official or (bundle.vocabulary and bundle.vocabulary.encode([request.captions]).any()):
                yield number, Extracted(np.full((1, 2), np.nan), {})  # the clip is not opened, so it has no times
            else:
                yield number, ClipError("this model reads captions alone, and this clip has none that it knows")
    elif paths := [source for source in sources if isinstance(source, Path)]:
        yield from extract(paths, bundle.features, device, cache)
    else:
        yield from compute(sources, bundle.features, device)
