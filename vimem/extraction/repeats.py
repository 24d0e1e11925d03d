"""Encode six of a window's ten frames first, and the other four only where they could score differently."""

from collections.abc import Iterable
from dataclasses import replace

from vimem.features.batch import Batch
from vimem.features.frame_memorability import FrameMemorability
from vimem.video.frames import EVEN, REPEATS, Frames, Sampling, Window

SAME_SCORE = 0.025  # the most by which the frames on either side of one that is left out may differ


def with_repeats(batch: Batch, feature: FrameMemorability) -> Batch:
    """Looking alike is not enough: a small thing that enters a still picture can move its score by 0.1."""
    if not any(window.repeatable for window in batch.windows):
        return batch
    trial = replace(batch, windows=[_repeated(one, one.repeatable, feature.samplings) for one in batch.windows])
    windows = []
    for window, scores in zip(batch.windows, feature.regression(trial).tolist(), strict=True):
        steady = [slot for slot in window.repeatable if abs(scores[slot - 2] - scores[slot + 2]) < SAME_SCORE]
        windows.append(_repeated(window, steady, feature.samplings))
    return replace(batch, windows=windows)


def _repeated(window: Window, slots: Iterable[int], views: Iterable[Sampling]) -> Window:
    moved, frames = {EVEN[slot]: EVEN[REPEATS[slot]] for slot in slots}, dict(window.frames)
    for view in views:
        rows = [view.positions.index(moved.get(at, at)) for at in view.positions]
        frames[view] = Frames(window.frames[view].times_s[rows], window.frames[view].pixels[rows])
    return replace(window, frames=frames)
