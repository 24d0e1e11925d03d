"""One clip's score, with all that shows why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from vimem.errors import VimemError
from vimem.report.pictures import thumbnail_uri
from vimem.report.render import TEMPLATES, score_format

ROUNDING_S = 1e-3  # windows that share less than this only touch


@dataclass(frozen=True, eq=False, repr=False)
class ClipResult:
    """A clip's frames are its (up to) 10 sampled ones; a long video's are the best of each of its best windows."""

    file: str
    score: float
    low: float  # `low` to `high` is a 90% interval
    high: float
    times_s: np.ndarray  # (T,) seconds from the first frame shown
    frames: np.ndarray  # (T, H, W, 3) uint8 RGB, upright, in the clip's own shape
    frame_scores: np.ndarray  # (T,)
    saliency: np.ndarray  # (T, h, w) fixation density over each whole frame; each map sums to 1
    regions: np.ndarray | None  # (T, h, w) how much each region raises (+) or lowers (-) its frame's score
    segments: pd.DataFrame  # a row per window: start_s, end_s, score, low, high, best_frame_s
    caption: str = ""

    @property
    def thumbnail(self) -> np.ndarray:
        """The best-scoring frame."""
        return self.frames[self.frame_scores.argmax()]

    @property
    def thumbnail_s(self) -> float:
        return float(self.times_s[self.frame_scores.argmax()])

    def top(self, count: int) -> pd.DataFrame:
        """The best `count` windows that do not overlap, best first."""
        return top_windows(self.segments, count)

    def __repr__(self) -> str:
        return f"<ClipResult {self.file!r}: {self._summary()}>"

    def _repr_html_(self) -> str:
        return TEMPLATES.get_template("notebook.html").render(
            file=self.file,
            caption=self.caption,
            summary=self._summary(),
            frames=zip(map(thumbnail_uri, self.frames), self.times_s, self.frame_scores, strict=True),
            number=score_format([self.low, self.high]),
        )

    def _summary(self) -> str:
        number = score_format([self.low, self.high])
        summary = f"score {number(self.score)}, 90% interval {number(self.low)} to {number(self.high)}"
        if len(self.segments) > 1:
            summary += f", {len(self.segments)} windows"
        if len(self.frames) > 1:
            summary += f", best frame at {self.thumbnail_s:.1f} s"
        return summary


@dataclass(frozen=True)
class Failure:
    file: str
    error: str


@dataclass(frozen=True)
class ModelNotes:
    """What a reader needs to know about the model behind a page of scores."""

    name: str
    meaning: str  # a plain sentence or two: what a score is, and what the model learnt from
    close_gap: float  # held-out pairs closer than this came out in the right order less than 70% of the time
    generated: bool  # trained on generated clips, so its scores say nothing about people


def top_windows(segments: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` rows of one video's `segments`, best first, passing over any that overlaps a better one."""
    if count < 1:
        raise VimemError(f"the number of best windows must be at least 1, not {count}")
    ranked = segments.sort_values("score", ascending=False, kind="stable")
    starts_s, ends_s = ranked["start_s"].to_numpy(), ranked["end_s"].to_numpy()
    free = np.ones(len(ranked), dtype=bool)
    chosen: list[int] = []
    while len(chosen) < count and free.any():
        best = int(free.argmax())
        chosen.append(best)
        free &= np.minimum(ends_s, ends_s[best]) - np.maximum(starts_s, starts_s[best]) < ROUNDING_S
        free[best] = False  # a still has no length, so it does not overlap itself
    return ranked.iloc[chosen]
