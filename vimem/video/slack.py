"""Where the picture changes slowly, a window's ten frames give way to keyframes or to one another.

In fast action, frames half a second apart move a clip's score by up to 0.03, so there the frames stay where they are.
"""

from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from PIL import Image

from vimem.video.cuts import look_alike
from vimem.video.frames import EVEN, REPEATS, Span
from vimem.video.picture import thumbnail
from vimem.video.timeline import Timeline

LEAST_KEYFRAMES = 4  # fewer would average too little of a score's noise away


def nearby_keyframes(timeline: Timeline, keyframes: np.ndarray, span: Span, slack: float) -> dict[float, int]:
    """By EVEN position, the index of the window's nearest keyframe, if that is within `slack` of its length."""
    first, end = timeline.on_screen(np.array([span.start_s, span.end_s]))
    inside = keyframes[slice(*np.searchsorted(keyframes, [first, end]))]
    if len(inside) < LEAST_KEYFRAMES or not span.regular:
        return {}
    apart = np.abs(_positions(timeline, span, inside) - np.array(EVEN)[:, None])  # (10, keyframes)
    nearby = {at: int(inside[row.argmin()]) for at, row in zip(EVEN, apart, strict=True) if row.min() <= slack}
    return nearby if len(set(nearby.values())) >= LEAST_KEYFRAMES else {}


def calm_positions(
    timeline: Timeline, span: Span, nearby: dict[float, int], pictures: Mapping[int, Image.Image | None]
) -> dict[float, float]:
    """Where those positions go that lie between two like keyframes, or beyond the first or last two."""
    keyframes = np.unique(list(nearby.values())).astype(int)
    calm = [alike(*pair) for pair in pairwise(map(pictures.get, keyframes.tolist()))]
    inner = _positions(timeline, span, keyframes[1:-1])
    return {
        at: float(_positions(timeline, span, key)) for at, key in nearby.items() if calm[np.searchsorted(inner, at)]
    }


def repeatable_slots(ten: list[int], pictures: Mapping[int, Image.Image], keyframes: np.ndarray | None) -> list[int]:
    """Those of REPEATS whose two frames look alike. Keyframes may be standing in already, and are left alone."""
    pairs = {slot: (ten[slot], ten[other]) for slot, other in REPEATS.items() if ten[slot] != ten[other]}
    free = (slot for slot, pair in pairs.items() if keyframes is None or not np.isin(pair, keyframes).any())
    return [slot for slot in free if alike(*map(pictures.get, pairs[slot]))]


def alike(one: Image.Image | None, other: Image.Image | None) -> bool:
    return one is not None and other is not None and look_alike(thumbnail(one), thumbnail(other))


def _positions(timeline: Timeline, span: Span, indices: np.ndarray | int) -> np.ndarray:
    return (timeline.times_s[indices] - span.start_s) / (span.end_s - span.start_s)
