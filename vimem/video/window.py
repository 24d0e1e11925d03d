"""Decoded pictures to a window of frames: without bars, fades or damage, and weighed by the time each stands for."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
from PIL import Image

from vimem.video.cuts import distance
from vimem.video.frames import EVEN, Frames, Sampling, Span, Window
from vimem.video.picture import Box, contrast, fit, inside_bars, thumbnail
from vimem.video.timeline import Timeline

FADED = 0.4  # of the window's median contrast
STEADY = 0.8  # the least ratio of contrasts within a dark shot
FAINT = 8.0  # with less contrast than this, a frame that is far dimmer than the rest is faded whatever it shows
OTHER_SHOT = 0.5  # the distance between sampled frames beyond which a cut may lie between them

# These frames are always decoded, and they alone judge bars and fades, so no sampling affects another.
JUDGES = Sampling(EVEN, size=(0, 0))

Plan = dict[Sampling, np.ndarray]  # the indices of each sampling's frames


@dataclass(frozen=True)
class Judged:
    window: Window
    indices: list[int]  # of its JUDGES
    thumbnails: list[np.ndarray | None]  # theirs, or None for one that was passed over


def make_window(timeline: Timeline, span: Span, plan: Plan, pictures: dict[int, Image.Image]) -> Judged | None:
    """The window with the frames that `plan` lists, or None if it is blank. `pictures` lacks the damaged frames."""
    judges = [index for index in np.unique(plan[JUDGES]).tolist() if index in pictures and contrast(pictures[index])]
    if not judges:
        return None
    box = inside_bars([pictures[index] for index in judges])
    singles = {index for sampling, indices in plan.items() if sampling.run == 1 for index in indices.tolist()}
    contrasts = {index: contrast(pictures[index], box) for index in singles & pictures.keys()}
    if not (judges := [index for index in judges if contrasts[index]]):
        return None
    least = FADED * np.median([contrasts[index] for index in judges])

    def nearest(index: int, candidates: list[int]) -> int:
        return int(np.abs(timeline.times_s[candidates] - timeline.times_s[index]).argmin())

    def is_dark_shot(index: int) -> bool:
        """As against a fade, whose contrast changes from one frame to the next."""
        beside = [other for other in judges if other < index][-1:] + [other for other in judges if other > index][:1]
        return contrasts[index] > FAINT and any(
            STEADY < contrasts[other] / contrasts[index] < 1 / STEADY for other in beside
        )

    shown = {index for index in contrasts if contrasts[index] >= least or is_dark_shot(index)}
    good = [index for index in judges if index in shown]

    def usable(runs: list[list[int]]) -> list[int]:
        """A run that is damaged gives way to the nearest one that is not, or else to the nearest good frame."""
        intact = [run for run in runs if pictures.keys() >= set(run)]
        spares = intact or [[index] * len(runs[0]) for index in good]
        starts = [spare[0] for spare in spares]
        return [index for run in runs for index in (run if run in intact else spares[nearest(run[0], starts)])]

    frames = {}
    for sampling, indices in plan.items():
        if sampling is JUDGES:
            continue
        if sampling.run == 1:
            taken = [index if index in shown else good[nearest(index, good)] for index in indices.tolist()]
        else:
            taken = usable(indices.reshape(-1, sampling.run).tolist())
        frames[sampling] = Frames(timeline.times_s[taken], _pixels(pictures, taken, box, sampling))
    width, height = pictures[good[0]].size
    left, top, right, bottom = box
    planned, thumbnails = plan[JUDGES].tolist(), {index: thumbnail(pictures[index]) for index in good}
    window = Window(
        **vars(span),
        picture_box=(top / height, left / width, bottom / height, right / width),
        frames=frames,
        durations_s=np.isin(planned, good) * (span.end_s - span.start_s) / len(EVEN),
        video_end_s=timeline.end_s,
    )
    return Judged(window, planned, list(map(thumbnails.get, planned)))


def _pixels(pictures: dict[int, Image.Image], taken: list[int], box: Box, sampling: Sampling) -> np.ndarray:
    fitted = {index: fit(pictures[index], box, sampling) for index in set(taken)}
    return np.stack([fitted[index] for index in taken])


def weighed(windows: Iterable[Judged], timeline: Timeline, novelty: np.ndarray | None) -> Iterator[Window]:
    """A frame stands for a tenth of its window. But where the next one differs, it stands for the time up to the cut.

    Otherwise a shot would count for more or less according to where in the video it comes.
    """

    def move_edge(before: Judged, slot: int, after: Judged, next_slot: int) -> None:
        first, last = before.indices[slot], after.indices[next_slot]
        one, other = before.thumbnails[slot], after.thumbnails[next_slot]
        if novelty is None or last <= first or (one is None and other is None):
            return
        if one is None or other is None or distance(one, other) > OTHER_SHOT:
            edge_s = np.linspace(after.window.start_s, after.window.end_s, len(EVEN) + 1)[next_slot]
            shift_s = timeline.times_s[first + 1 + novelty[first + 1 : last + 1].argmax()] - edge_s
            # With slack, a frame may lie outside its tenth, and the cut beyond all the time that it stands for.
            least_s = -before.window.durations_s[slot] if one is not None else -np.inf
            shift_s = np.clip(shift_s, least_s, after.window.durations_s[next_slot] if other is not None else np.inf)
            before.window.durations_s[slot] += shift_s * (one is not None)
            after.window.durations_s[next_slot] -= shift_s * (other is not None)

    held: list[Judged] = []  # from the last regular window on, as the next may yet change that one
    for judged in windows:
        if judged.window.regular:
            for slot in range(1, len(EVEN)):
                move_edge(judged, slot - 1, judged, slot)
            if held and held[0].window.end_s == judged.window.start_s and held[0].window.regular:
                move_edge(held[0], -1, judged, 0)
            yield from (one.window for one in held)
            held = []
        held.append(judged)
    yield from (one.window for one in held)
