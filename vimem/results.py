"""What prediction gives for one clip: its score, and on request all that shows why."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property

import numpy as np
import pandas as pd

from vimem.errors import VimemError

SCORES = ["score", "low", "high"]
LONG_TERM = [f"long_term_{name}" for name in SCORES]  # further columns, from a model of both tasks
COLUMNS = ["file", *SCORES, "error", "note"]  # the fields of ClipScore that make the table of scores
ROUNDING_S = 1e-3  # windows that share less than this only touch


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClipScore:
    file: str
    score: float = math.nan  # a long video's is the mean of its windows'
    low: float = math.nan  # `low` to `high` is a 90% interval
    high: float = math.nan
    error: str = ""  # why there is no score
    note: str = ""  # what was done about a flaw in the file
    long_term_score: float = math.nan  # from a model of both tasks, whose `score` is the short-term one
    long_term_low: float = math.nan
    long_term_high: float = math.nan
    caption: str = ""
    windows: dict[str, np.ndarray] = field(default_factory=dict)  # the columns of `segments`

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row per window: start_s, end_s, score, low, high, and in a ClipResult best_frame_s."""
        return pd.DataFrame(self.windows)

    def top(self, count: int) -> pd.DataFrame:
        """The best `count` windows that do not overlap, best first."""
        return self.segments if self.error else top_windows(self.segments, count)

    def without_frames(self) -> "ClipScore":
        return ClipScore(**{field.name: getattr(self, field.name) for field in fields(ClipScore)})

    def __repr__(self) -> str:
        return f"<{type(self).__name__} {self.file!r}: {self._summary()}{f' ({self.note})' * bool(self.note)}>"

    def _summary(self) -> str:
        from vimem.report.render import score_format

        if self.error:
            return f"not scored: {self.error}"
        number, windows = score_format([self.low, self.high]), len(self.windows["score"])
        summary = f"score {number(self.score)}, 90% interval {number(self.low)} to {number(self.high)}"
        summary += f", long-term score {number(self.long_term_score)}" * math.isfinite(self.long_term_score)
        return summary + f", {windows} windows" * (windows > 1)


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClipResult(ClipScore):
    """A clip's frames are its (up to) 10 sampled ones; a long video's are the best of each of its best windows."""

    times_s: np.ndarray  # (T,) seconds from the first frame shown
    frames: np.ndarray  # (T, H, W, 3) uint8 RGB, upright, in the clip's own shape
    frame_scores: np.ndarray  # (T,)
    saliency: np.ndarray  # (T, h, w) fixation density over each whole frame; each map sums to 1
    regions: np.ndarray | None = None  # (T, h, w) how much each region raises (+) or lowers (-) its frame's score
    attention: np.ndarray | None = None  # (T,) each frame's weight in the temporal attention of its window

    @property
    def thumbnail(self) -> np.ndarray:
        """The best-scoring frame."""
        return self.frames[self.frame_scores.argmax()]

    @property
    def thumbnail_s(self) -> float:
        return float(self.times_s[self.frame_scores.argmax()])

    def _repr_html_(self) -> str:
        from vimem.report.pictures import thumbnail_uri
        from vimem.report.render import TEMPLATES, score_format

        return TEMPLATES.get_template("notebook.html").render(
            file=self.file,
            caption=self.caption,
            note=self.note,
            summary=self._summary(),
            frames=zip(map(thumbnail_uri, self.frames), self.times_s, self.frame_scores, strict=True),
            number=score_format([self.low, self.high]),
        )

    def _summary(self) -> str:
        return super()._summary() + f", best frame at {self.thumbnail_s:.1f} s" * (len(self.frames) > 1)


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
