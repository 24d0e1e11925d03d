"""Score clips and keep what shows why."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import torch

from vimem.errors import ClipError, VimemError
from vimem.features.batch import Batch
from vimem.features.stream import stream
from vimem.model.bundle import Bundle
from vimem.predict.frames import FrameDetails, look_inside, samplings_for
from vimem.predict.packing import clip_result
from vimem.predict.request import Request
from vimem.report.result import ClipResult

MOST_FRAMES = 24  # of a long video


@dataclass
class _Video:
    """Gathers a video's windows in flat memory: past the first, only the best frames of the best windows stay."""

    windows: list[np.ndarray] = field(default_factory=list)
    kept: list[tuple[float, FrameDetails]] = field(default_factory=list)

    def add(self, row: np.ndarray, details: FrameDetails) -> None:
        self.windows.append(np.append(row, details.times_s[details.frame_scores.argmax()]))
        self.kept.append((row[2], details))
        if len(self.windows) > 1:
            best = sorted(self.kept, key=lambda kept: -kept[0])[:MOST_FRAMES]
            self.kept = [(score, frames[frames.frame_scores.argmax(0, keepdims=True)]) for score, frames in best]

    def result(self, request: Request) -> ClipResult:
        parts = [vars(details) for _, details in sorted(self.kept, key=lambda kept: kept[1].times_s[0])]
        joined = {
            name: np.concatenate([part[name] for part in parts]) for name in parts[0] if parts[0][name] is not None
        }
        return clip_result(request, np.array(self.windows), **joined)


def explain(bundle: Bundle, requests: Sequence[Request]) -> Iterator[tuple[int, ClipResult | ClipError]]:
    """Yield (request number, its result or its fault), as they become ready."""
    if not bundle.features:
        raise VimemError("this model does not look at the video, so it has scores but no frames to show")

    def inspect(batch: Batch) -> list[tuple[np.ndarray, FrameDetails]]:
        batch = replace(batch, trace=True)
        asked = [requests[source] for source in batch.sources]
        with torch.enable_grad():
            columns = {name: feature(batch).detach().cpu().numpy() for name, feature in bundle.features.items()}
            clips = [
                {name: column[[row]] for name, column in columns.items()} | asked[row].official
                for row in range(len(asked))
            ]
            inputs = bundle.inputs(clips, [request.captions for request in asked])
            scores = bundle.net.interval(bundle.net(inputs), bundle.net.variants(inputs)).cpu().numpy()
            details = look_inside(bundle, batch, inputs)
        rows = np.hstack([[(window.start_s, window.end_s) for window in batch.windows], scores])
        return list(zip(rows, details, strict=True))

    videos: dict[int, _Video] = defaultdict(_Video)
    sources, features = [request.source for request in requests], [*bundle.features.values(), bundle.saliency]
    for number, event in stream(sources, features, samplings_for(bundle), inspect, bundle.net.margins.device):
        if isinstance(event, tuple):
            videos[number].add(*event)
        else:
            video = videos.pop(number, _Video())
            yield number, event or video.result(requests[number])
