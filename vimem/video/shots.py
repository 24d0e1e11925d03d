"""Divide a video into shots while it is decoded, and keep the pictures that their windows may need."""

import heapq
from bisect import bisect_right
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from itertools import groupby

import numpy as np
from PIL import Image

from vimem.video.cuts import CONTEXT_S, FLASH_FRAMES, NEIGHBOURS, find_cuts
from vimem.video.frames import EVEN, THUMBNAIL_SIZE, WINDOW_S, Span
from vimem.video.media import Media
from vimem.video.timeline import SHORTEST_REMAINDER_S, Timeline

KEPT_RATE_HZ = 5  # a shot's length is not known until it ends, so its frames are chosen among these
SEARCH_STEP_S = 4.0
LEAST_PAIRS = 2  # of frames from a shot

NextCut = Callable[[float, float], float | None]  # the first cut after one time, which may be None if not by another


class ShotFinder:
    """Decodes every frame once, and no further than it is asked about."""

    def __init__(self, media: Media, needed: Collection[int] | None) -> None:
        """It keeps the pictures that are `needed` and some between them, or none if that is None."""
        self.pictures: dict[int, Image.Image | None] = {}  # None is a damaged frame
        self.cuts_s: list[float] = []
        self._timeline, times_s = media.timeline, media.timeline.times_s
        regular = np.unique(np.floor(times_s * KEPT_RATE_HZ), return_index=True)[1].tolist()
        held = np.flatnonzero(np.diff(times_s, append=media.timeline.end_s) > 1 / KEPT_RATE_HZ).tolist()
        self._needed = None if needed is None else {*needed, *regular, *held}
        self._frames = media.skim(self._keep)
        self._thumbnails: list[np.ndarray] = []  # of the frames from `_first` on
        self._first = self._settled = 0  # the cuts before frame `_settled` are known
        self._previous, self._previous_change = np.zeros((*THUMBNAIL_SIZE[::-1], 3), np.int16), 0.0

    def next_cut(self, after_s: float, by_s: float) -> float | None:
        times_s = self._timeline.times_s
        while self._settled < len(times_s) and times_s[self._settled] <= by_s:
            if self.cuts_s and self.cuts_s[-1] > after_s:
                break
            self._search()
        return cut_after(self.cuts_s, after_s)

    def decode_until(self, time_s: float) -> None:
        while self._settled < len(self._timeline.times_s) and self._timeline.times_s[self._settled] <= time_s:
            self._search()

    def _keep(self, index: int, thumbnail: np.ndarray) -> bool:
        """A sudden change is kept too, as it may begin a shot that is too short to hold another."""
        change = float(np.abs(thumbnail - self._previous).mean())
        sudden = change > 1 + 1.5 * self._previous_change
        self._previous, self._previous_change = thumbnail.astype(np.int16), change
        return self._needed is not None and (sudden or index in self._needed)

    def _search(self) -> None:
        times_s, margin = self._timeline.times_s, NEIGHBOURS + FLASH_FRAMES
        settled = int(np.searchsorted(times_s, times_s[self._settled] + SEARCH_STEP_S))
        end = max(settled + margin, int(np.searchsorted(times_s, times_s[settled - 1] + CONTEXT_S)))
        for index in range(self._first + len(self._thumbnails), end := min(end, len(times_s))):
            thumbnail, picture = next(self._frames) or (None, None)
            if thumbnail is None or picture is not None:
                self.pictures[index] = picture
            stand_in = self._thumbnails[-1] if self._thumbnails else np.zeros_like(self._previous, np.uint8)
            self._thumbnails.append(stand_in if thumbnail is None else thumbnail)
        if end == len(times_s):
            settled = end
            next(self._frames, None)
        for cut in (self._first + find_cuts(np.stack(self._thumbnails), times_s[self._first : end])).tolist():
            after_damage = self.pictures.get(cut - 1, True) is None  # where the picture has moved on unseen
            if self._settled <= cut < settled and not after_damage:
                self.cuts_s.append(float(times_s[cut]))
        first = max(0, min(settled - margin, int(np.searchsorted(times_s, times_s[settled - 1] - CONTEXT_S))))
        self._thumbnails, self._first, self._settled = self._thumbnails[first - self._first :], first, settled


def cut_after(cuts_s: list[float], after_s: float) -> float | None:
    return cuts_s[at] if (at := bisect_right(cuts_s, after_s)) < len(cuts_s) else None


def on_frames(timeline: Timeline, cuts_s: Collection[float]) -> list[float]:
    """Each cut moved to the nearest frame's start. Those at the video's ends are none."""
    edges_s = np.append(timeline.times_s, timeline.end_s)
    nearest = np.searchsorted((edges_s[:-1] + edges_s[1:]) / 2, list(cuts_s))
    return np.unique(edges_s[nearest[(nearest > 0) & (nearest < len(timeline.times_s))]]).tolist()


def fewer_positions(length_s: float) -> dict[float, float]:
    """Where the EVEN positions go in a shot, so that its frames lie about as far apart as a whole window's.

    The even and the odd ones, which are seen in different views, keep frames of their own.
    """
    pairs = int(np.clip(round(5 * length_s / WINDOW_S), LEAST_PAIRS, 5))
    return {at: (2 * int((slot // 2 + 0.5) * pairs / 5) + slot % 2 + 0.5) / (2 * pairs) for slot, at in enumerate(EVEN)}


def spans_with_shots(timeline: Timeline, next_cut: NextCut) -> Iterator[Span]:
    """The regular windows and those of the shots, in order of their starts. One that is both comes once."""

    def order(span: Span) -> tuple[float, float]:
        return span.start_s, span.end_s

    regular = (Span(*span) for span in timeline.windows())
    for _, same in groupby(heapq.merge(regular, _shot_spans(timeline, next_cut), key=order), order):
        first, *others = same
        yield replace(others[0], regular=True) if others else first


def _shot_spans(timeline: Timeline, next_cut: NextCut) -> Iterator[Span]:
    start_s, done = 0.0, 0  # of the shot under way, and how many of its windows
    while start_s < timeline.end_s:
        sure_s = start_s + max(timeline.longest_window_s, (done + 1) * WINDOW_S + SHORTEST_REMAINDER_S)
        end_s = next_cut(start_s, sure_s)
        if end_s is None and sure_s < timeline.end_s:  # wherever the shot ends, its next window is a whole one
            yield Span(start_s + done * WINDOW_S, start_s + (done + 1) * WINDOW_S, False, start_s)
            done += 1
        else:
            yield from (Span(*span, False, start_s) for span in timeline.windows(start_s, end_s)[done:])
            start_s, done = timeline.end_s if end_s is None else end_s, 0
