"""Score windows with a whole model: its network, its screening of frames and its sense of what is unfamiliar."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from vimem.cache import Arrays
from vimem.features.screening import SCREENING
from vimem.model.bundle import Bundle
from vimem.model.familiarity import INTERVAL_WIDENING
from vimem.model.inputs import Inputs
from vimem.model.kernel import PRIOR_FEATURE

SURE_OF_PATTERN = 0.7  # refusing a real picture is the worse mistake
SURE_OF_BLUR = (0.3, 0.7)  # between these probabilities, a frame's score is drawn from its own to that of a blurred one
CAPTIONS_IN_TRAINING = 5


@dataclass(frozen=True, eq=False)
class Scored:
    """A row per window."""

    scores: np.ndarray  # (N, 3, tasks): score, low, high
    footage_s: np.ndarray  # (N,) how much of it the score stands for; NaN where that is all of it
    pattern_s: np.ndarray  # (N,) how much of it was skipped as a test pattern or static
    unfamiliar: np.ndarray  # (N,) bool, as are the next two
    graphic: np.ndarray
    blurred: np.ndarray
    frame_scores: np.ndarray  # (N, 10) NaN unless the score is their mean
    frame_ranks: np.ndarray  # (N, 10) as a best frame: 0 for footage, 1 for a last resort, 2 for never

    def __getitem__(self, rows: slice | np.ndarray) -> "Scored":
        return Scored(*(getattr(self, field.name)[rows] for field in fields(self)))


@torch.no_grad()
def score_windows(bundle: Bundle, clips: Sequence[Arrays], captions: Sequence[tuple[str, ...]]) -> Scored:
    """For clips that each have (W, ...) arrays."""
    inputs = bundle.inputs(clips, captions)
    none = bundle.net.margins.new_zeros(len(inputs), 10)
    frame_scores, durations_s, weights, (pattern, graphic, blur) = (
        none + torch.nan,
        none + torch.nan,
        none + 0.1,
        [none] * 3,
    )
    if SCREENING in inputs.values:
        pattern, graphic, blur, durations_s = inputs.values[SCREENING].unbind(2)
        pattern, graphic = (pattern > SURE_OF_PATTERN).float(), (graphic > 0.5).float()
        blur = ((blur - SURE_OF_BLUR[0]) / (SURE_OF_BLUR[1] - SURE_OF_BLUR[0])).clamp(0, 1)
        frame_scores = inputs.values[PRIOR_FEATURE]
        frame_scores = frame_scores.lerp(frame_scores.clamp(max=bundle.about.blurred_score), blur)
        weights = (durations_s * (1 - pattern)).clamp(min=1e-9)
        weights = weights / weights.sum(1, keepdim=True)
        means = (weights * frame_scores).sum(1, keepdim=True).expand(-1, 10)
        inputs = replace(inputs, values=inputs.values | {PRIOR_FEATURE: means})

    def mostly(values: Tensor, limit: float = 0.5) -> Tensor:
        return (weights * values).sum(1) > limit

    unfamiliar, last_resort = mostly(graphic), graphic + blur > 0.5
    if known := bundle.familiarity:
        distances = known.distances(inputs.values[known.feature])
        distances = distances if distances.shape == none.shape else none + distances.mean(1, keepdim=True)
        unfamiliar |= mostly(distances, known.limit)
        last_resort |= (distances > known.limit) & (SCREENING not in inputs.values)

    widening = torch.where(unfamiliar, INTERVAL_WIDENING, 1.0) * _caption_widening(bundle, captions, inputs)
    scores = bundle.net.interval(bundle.net(inputs), bundle.net.variants(inputs), widening[:, None])
    columns = (scores, (durations_s * (1 - pattern)).sum(1), (durations_s * pattern).sum(1).nan_to_num())
    flags = (unfamiliar, mostly(graphic), mostly(blur), frame_scores, torch.where(pattern > 0, 2, last_resort.long()))
    return Scored(*(tensor.cpu().numpy() for tensor in (*columns, *flags)))


def _caption_widening(bundle: Bundle, captions: Sequence[tuple[str, ...]], inputs: Inputs) -> Tensor | float:
    """A mean of several captions is steadier than one. The part of the error that they add falls with their number."""
    if (widening := bundle.about.one_caption_widening) == 1:
        return 1.0
    counts = torch.tensor([len(texts) for texts in captions]).to(inputs.values["text"].device)
    shortfall = (1 / counts.clamp(1, CAPTIONS_IN_TRAINING) - 1 / CAPTIONS_IN_TRAINING) / (1 - 1 / CAPTIONS_IN_TRAINING)
    return (1 + (widening**2 - 1) * shortfall).sqrt()
