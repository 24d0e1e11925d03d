"""Choose the frames of each window and shot, and have them decoded."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from PIL import Image

from vimem.video.frames import Sampling, Span
from vimem.video.media import Media
from vimem.video.shots import ShotFinder, fewer_positions, spans_with_shots
from vimem.video.slack import alike, calm_positions, nearby_keyframes
from vimem.video.window import Plan

SPANS_AT_ONCE = 8  # with slack, whose keyframes are decoded before the rest of their frames can be chosen

Pictures = dict[int, Image.Image | None]  # by index; None is a damaged frame
Places = dict[float, float]  # where positions go, if they move
Decoded = Iterator[tuple[Span, Plan, Pictures]]  # with at least the pictures that its plan lists


@dataclass(frozen=True)
class Planner:
    media: Media
    samplings: Collection[Sampling]
    slack: float

    def of_spans(self, spans: list[Span]) -> Decoded:
        done = 0
        if any(map(self._keyframes, spans)):
            while done < len(spans) and (decoded := self._sought(spans[done : done + SPANS_AT_ONCE])):
                yield from decoded
                done += len(decoded)
        yield from self._in_one_pass(spans[done:])

    def with_found_shots(self, only_if_likely: bool) -> Decoded:
        """The regular windows get the very frames that they would without shots."""
        timeline, windows = self.media.timeline, [Span(*span) for span in self.media.timeline.windows()]
        may_be_one = only_if_likely and self.media.steady and len(windows) == 1
        if may_be_one and (one_shot := self._sought([replace(windows[0], shot_start_s=0.0)], only_if_alike=True)):
            yield from one_shot
            return
        keyframes = [index for span in windows for index in self._keyframes(span).values()]
        finder = ShotFinder(self.media, [*keyframes, *_indices(self._plan(span, {}) for span in windows).tolist()])
        for span in spans_with_shots(timeline, finder.next_cut):
            finder.decode_until(span.end_s)
            _forget_before(finder.pictures, int(timeline.on_screen(span.start_s)))
            plan = self._plan(span, self._calm(span, finder.pictures))
            kept = np.array([index for index in finder.pictures if timeline.times_s[index] < span.end_s])
            if not span.regular and len(kept):
                kept = kept[len(kept) > 2 :]  # a shot's first frame may be half of a dissolve
                plan = {sampling: kept[np.abs(kept - at[:, None]).argmin(1)] for sampling, at in plan.items()}
            yield span, plan, finder.pictures

    def _sought(self, spans: list[Span], only_if_alike: bool = False) -> list[tuple[Span, Plan, Pictures]]:
        """First their keyframes, and then what those cannot stand in for. Nothing, if a frame may be damaged."""
        pictures: Pictures = {}

        def add(indices: Iterable[int]) -> bool:
            wanted, previous = sorted(set(indices) - pictures.keys()), None
            for index, picture in zip(wanted, self.media.seek(np.array(wanted)) if wanted else (), strict=False):
                if only_if_alike and previous and not alike(previous, picture):
                    return False
                pictures[index] = previous = picture
            return pictures.keys() >= set(wanted)

        if not add(index for span in spans for index in self._keyframes(span).values()):
            return []
        plans = [self._plan(span, self._calm(span, pictures)) for span in spans]
        return [(*one, pictures) for one in zip(spans, plans, strict=True)] if add(_indices(plans).tolist()) else []

    def _in_one_pass(self, spans: list[Span]) -> Decoded:
        if not (plans := [self._plan(span, {}) for span in spans]):
            return
        wanted = _indices(plans)
        decoded = zip(wanted.tolist(), self.media.decode(wanted), strict=True)
        pictures: Pictures = {}
        for span, plan in zip(spans, plans, strict=True):
            _forget_before(pictures, int(self.media.timeline.on_screen(span.start_s)))
            last = _indices([plan])[-1]
            while last not in pictures:
                pictures.update([next(decoded)])
            yield span, plan, pictures
        next(decoded, None)  # lets the decoder finish, and so count any damage after the last frame that was wanted

    def _keyframes(self, span: Span) -> dict[float, int]:
        if self.media.keyframes is None or not self.slack:
            return {}
        return nearby_keyframes(self.media.timeline, self.media.keyframes, span, self.slack)

    def _calm(self, span: Span, pictures: Pictures) -> Places:
        return calm_positions(self.media.timeline, span, self._keyframes(span), pictures)

    def _plan(self, span: Span, places: Places) -> Plan:
        timeline, places = self.media.timeline, places if span.regular else fewer_positions(span.end_s - span.start_s)
        moved = {one: tuple(places.get(at, at) for at in one.positions) for one in self.samplings}
        return {one: timeline.choose(replace(one, positions=at), span.start_s, span.end_s) for one, at in moved.items()}


def _indices(plans: Iterable[Plan]) -> np.ndarray:
    return np.unique(np.concatenate([indices for plan in plans for indices in plan.values()]))


def _forget_before(pictures: Pictures, first: int) -> None:
    for index in [index for index in pictures if index < first]:
        del pictures[index]
