"""What prediction gives for one clip: its score, and on request all that shows why."""

import math
from dataclasses import dataclass, field, fields
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd

from vimem.errors import VimemError

SCORES = ["score", "low", "high"]
LONG_TERM = [f"long_term_{name}" for name in SCORES]  # further columns, from a model of both tasks
COLUMNS = ["file", *SCORES, "error", "note", "percentile"]  # the fields of ClipScore that make the table of scores
SHOT_COLUMNS = ["start_s", "end_s", *SCORES, "best_frame_s", "note"]
Detail = Literal["scores", "shots", "frames"]  # how much is found out about a clip; each includes the one before

# Parts of notes
UNFAMILIAR = "unlike what the model learnt from, so its interval is wider"
GRAPHIC = "a title, slate or graphic"
BLURRED = "heavily blurred, so it is given a low score"
PATTERN = "a test pattern or static"
BLANK = "blank"


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClipScore:
    file: str
    score: float = math.nan  # a long video's is the mean of its windows', by their lengths
    low: float = math.nan  # `low` to `high` is a 90% interval
    high: float = math.nan
    error: str = ""  # why there is no score
    note: str = ""  # what was done about a flaw in the file, or why the score is less sure
    percentile: float = math.nan  # the share of the model's reference that scores lower, from 0 to 100
    long_term_score: float = math.nan  # from a model of both tasks, whose `score` is the short-term one
    long_term_low: float = math.nan
    long_term_high: float = math.nan
    caption: str = ""
    windows: dict[str, np.ndarray] = field(default_factory=dict)  # the columns of `segments`
    shot_columns: dict[str, np.ndarray] = field(default_factory=dict)

    @cached_property
    def segments(self) -> pd.DataFrame:
        """A row per window: start_s, end_s, score, low, high, and in a ClipResult best_frame_s."""
        return pd.DataFrame(self.windows)

    @cached_property
    def shots(self) -> pd.DataFrame:
        """A row per shot, where they were looked for. One that is blank or a test pattern has no score."""
        return pd.DataFrame(self.shot_columns, columns=SHOT_COLUMNS)

    @property
    def has_cuts(self) -> bool:
        return len(self.shots) > 1

    @property
    def unfamiliar(self) -> bool:
        return UNFAMILIAR in self.note

    def top(self, count: int) -> pd.DataFrame:
        """The best `count` shots, best first; or windows, if the video has no cuts."""
        return self.segments if self.error else best_first(self.shots if self.has_cuts else self.segments, count)

    def weakest(self, count: int = 1) -> pd.DataFrame:
        """The same from the other end, weakest first. Titles are not among them."""
        ranked = self.top(max(len(self.shots), len(self.segments), 1))
        return ranked if self.error else ranked[~is_graphic(ranked)].iloc[::-1].head(count)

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
        return summary + (f", {len(self.shots)} shots" if self.has_cuts else f", {windows} windows" * (windows > 1))


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class ClipResult(ClipScore):
    """A clip's frames are its (up to) 10 sampled ones; a long video's are the best of each of its best windows.

    The best frame of every shot is among them.
    """

    times_s: np.ndarray  # (T,) seconds from the first frame shown
    frames: np.ndarray  # (T, H, W, 3) uint8 RGB, upright, in the clip's own shape
    frame_scores: np.ndarray  # (T,)
    saliency: np.ndarray  # (T, h, w) fixation density over each whole frame; each map sums to 1
    regions: np.ndarray | None = None  # (T, h, w) how much each region raises (+) or lowers (-) its frame's score
    attention: np.ndarray | None = None  # (T,) each frame's weight in the temporal attention of its window
    last_resort: np.ndarray | None = None  # (T,) true for a frame that is the best only if all are, such as a title

    @property
    def best_frame(self) -> int:
        return int(np.lexsort((-self.frame_scores, *([] if self.last_resort is None else [self.last_resort])))[0])

    @property
    def thumbnail(self) -> np.ndarray:
        return self.frames[self.best_frame]

    @property
    def thumbnail_s(self) -> float:
        return float(self.times_s[self.best_frame])

    def saliency_in(self, left: float, top: float, right: float, bottom: float) -> pd.DataFrame:
        """A row per frame: `time_s`, a box's share of the predicted `attention`, and its share of the picture, `area`.

        The box's edges are shares of the frame's width and height.
        """
        if not (0 <= left < right <= 1 and 0 <= top < bottom <= 1):
            raise VimemError("a box needs 0 <= left < right <= 1 and 0 <= top < bottom <= 1, as shares of the frame")
        down, across = (
            np.diff(np.arange(cells + 1).clip(low * cells, high * cells))  # how much of each cell is inside
            for cells, low, high in zip(self.saliency.shape[1:], (top, left), (bottom, right), strict=True)
        )
        area = (right - left) * (bottom - top)
        return pd.DataFrame({"time_s": self.times_s, "attention": down @ self.saliency @ across, "area": area})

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


def is_graphic(parts: pd.DataFrame) -> np.ndarray:
    return np.array([GRAPHIC in note for note in parts.get("note", [""] * len(parts))], bool)


def best_first(parts: pd.DataFrame, count: int) -> pd.DataFrame:
    """Up to `count` of these shots or windows. A title or a slate comes after all the footage."""
    if count < 1:
        raise VimemError(f"the number of best shots must be at least 1, not {count}")
    scored = parts[parts["score"].notna()]
    return scored.iloc[np.lexsort((-scored["score"].to_numpy(float), is_graphic(scored)))[:count]]
