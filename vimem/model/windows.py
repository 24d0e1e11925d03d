"""Score windows with a whole model: its network, its screening of frames and its sense of what is unfamiliar."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace

import numpy as np
import torch
from torch import Tensor

from vimem.features.screening import SCREENING
from vimem.model.bundle import Bundle
from vimem.model.familiarity import INTERVAL_WIDENING
from vimem.model.inputs import Inputs
from vimem.model.kernel import PRIOR_FEATURE

SURE_OF_PATTERN = 0.7  # refusing a real picture is the worse mistake
SURE_OF_BLUR = (0.3, 0.7)  # between these probabilities, a frame's score is drawn from its own to that of a blurred one
CAPTIONS_IN_TRAINING = 5
NEVER = 2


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
    frame_ranks: np.ndarray  # (N, 10) as a best frame: 0 for footage, 1 for a last resort, or NEVER

    def __getitem__(self, rows: slice | np.ndarray) -> "Scored":
        return Scored(*(getattr(self, field.name)[rows] for field in fields(self)))


@torch.no_grad()
def score_windows(bundle: Bundle, inputs: Inputs, captions: Sequence[tuple[str, ...]]) -> Scored:
    """`inputs` are the rows of `Bundle.inputs`, and `captions` those of each clip."""
    frames = (
        _screened(inputs, bundle.about.blurred_score) if SCREENING in inputs.values else _unscreened(bundle, inputs)
    )
    if SCREENING in inputs.values:
        inputs = replace(
            inputs, values=inputs.values | {PRIOR_FEATURE: frames.mean(frames.scores)[:, None].expand(-1, 10)}
        )

    graphic, last_resort = frames.mean(frames.graphic) > 0.5, frames.graphic + frames.blur > 0.5
    unfamiliar = graphic
    if known := bundle.familiarity:
        distances = known.distances(inputs.values[known.feature])
        distances = distances if distances.shape == last_resort.shape else distances.mean(1, keepdim=True)
        unfamiliar = unfamiliar | (frames.mean(distances) > known.limit)
        if SCREENING not in inputs.values:  # which knows a title from footage that is only unfamiliar
            last_resort |= distances > known.limit

    widening = torch.where(unfamiliar, INTERVAL_WIDENING, 1.0) * _caption_widening(bundle, captions, inputs)
    columns = {
        "scores": bundle.net.interval(bundle.net(inputs), bundle.net.variants(inputs), widening[:, None]),
        "footage_s": frames.footage_s.sum(1),
        "pattern_s": frames.pattern_s.sum(1),
        "unfamiliar": unfamiliar,
        "graphic": graphic,
        "blurred": frames.mean(frames.blur) > 0.5,
        "frame_scores": frames.scores,
        "frame_ranks": torch.where(frames.pattern, NEVER, last_resort.long()),
    }
    return Scored(**{name: tensor.cpu().numpy() for name, tensor in columns.items()})


@dataclass(frozen=True)
class _Frames:
    """Each is (N, 10)."""

    scores: Tensor
    footage_s: Tensor
    pattern_s: Tensor
    pattern: Tensor
    graphic: Tensor
    blur: Tensor

    def mean(self, values: Tensor) -> Tensor:
        """(N,) over the time that is footage."""
        weights = self.footage_s.nan_to_num(1).clamp(min=1e-9)
        return (weights * values).sum(1) / weights.sum(1)


def _screened(inputs: Inputs, blurred_score: float) -> _Frames:
    scores, (pattern, graphic, blur, durations_s) = inputs.values[PRIOR_FEATURE], inputs.values[SCREENING].unbind(2)
    skipped = pattern > SURE_OF_PATTERN
    graphic = (graphic + pattern > 0.5) & ~skipped  # such as a countdown, which is something of both
    blur = ((blur - SURE_OF_BLUR[0]) / (SURE_OF_BLUR[1] - SURE_OF_BLUR[0])).clamp(0, 1)
    scores = scores.lerp(scores.clamp(max=blurred_score), blur)
    return _Frames(scores, durations_s * ~skipped, durations_s * skipped, skipped, graphic.float(), blur)


def _unscreened(bundle: Bundle, inputs: Inputs) -> _Frames:
    none = bundle.net.margins.new_zeros(len(inputs), 10)
    return _Frames(none + torch.nan, none + torch.nan, none, none.bool(), none, none)


def _caption_widening(bundle: Bundle, captions: Sequence[tuple[str, ...]], inputs: Inputs) -> Tensor | float:
    """A mean of several captions is steadier than one. The part of the error that they add falls with their number."""
    if (widening := bundle.about.one_caption_widening) == 1:
        return 1.0
    counts = torch.tensor([len(texts) for texts in captions]).to(inputs.values["text"].device)
    shortfall = (1 / counts.clamp(1, CAPTIONS_IN_TRAINING) - 1 / CAPTIONS_IN_TRAINING) / (1 - 1 / CAPTIONS_IN_TRAINING)
    return (1 + (widening**2 - 1) * shortfall).sqrt()
