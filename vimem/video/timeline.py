"""When each frame is on screen, and so which frames a sampling takes."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from vimem.errors import ClipError
from vimem.video.frames import LONGEST_CLIP_S, WINDOW_S, Sampling

DEFAULT_FRAME_S = 1 / 24  # for frames that come without times
SHORTEST_REMAINDER_S = 0.5  # anything shorter goes to the window before it
MAX_DURATION_S = 12 * 3600
MAX_GAP_S = 30 * 60


@dataclass(frozen=True)
class Timeline:
    times_s: np.ndarray  # (frames,) when each frame appears, ascending from 0
    end_s: float  # when the last one goes

    def __post_init__(self) -> None:
        if self.end_s > MAX_DURATION_S:
            raise ClipError(
                f"too long: it lasts {self.end_s / 3600:.1f} hours, and the limit is {MAX_DURATION_S // 3600}"
            )
        if (gap_s := np.diff(self.times_s, append=self.end_s).max()) > MAX_GAP_S:
            raise ClipError(
                f"its timestamps hold one frame for {gap_s / 60:.0f} minutes; the limit is {MAX_GAP_S // 60}"
            )

    @classmethod
    def steady(cls, frames: int) -> "Timeline":
        return cls(np.arange(frames) * DEFAULT_FRAME_S, frames * DEFAULT_FRAME_S)

    @cached_property
    def _rounding_s(self) -> float:
        """Containers round times to as little as a millisecond, which must not tip a choice to the frame before."""
        return min(0.002, self.end_s / len(self.times_s) / 4)

    def windows(self, start_s: float = 0.0, end_s: float | None = None) -> list[tuple[float, float]]:
        """The start and end of each window of the video, or of a shot: one if it is short, and otherwise several."""
        end_s = self.end_s if end_s is None else end_s
        if end_s - start_s <= self.longest_window_s:
            return [(start_s, end_s)]
        count = math.floor((end_s - start_s - SHORTEST_REMAINDER_S) / WINDOW_S) + 1
        return list(pairwise([*(start_s + index * WINDOW_S for index in range(count)), end_s]))

    @cached_property
    def longest_window_s(self) -> float:
        return LONGEST_CLIP_S + min(self.end_s / len(self.times_s), 0.1) + self._rounding_s

    def choose(self, sampling: Sampling, start_s: float, end_s: float) -> np.ndarray:
        """The (positions * run,) indices of the frames that `sampling` takes from a window."""
        last = np.searchsorted(self.times_s, end_s - self._rounding_s) - 1
        at_s = start_s + np.array(sampling.positions) * (end_s - start_s)
        if sampling.run > 1:
            # Counting steps from the moment a frame appears keeps them clear of the boundaries between frames.
            appears_s = self.times_s[self.on_screen(at_s)]
            centre_s = np.where(at_s - appears_s < sampling.step_s, appears_s, at_s)
            steps_s = np.arange(sampling.run) * sampling.step_s
            latest_s = max(self.times_s[last], end_s - sampling.step_s) - steps_s[-1]
            first_s = np.maximum(np.minimum(centre_s - steps_s[sampling.run // 2], latest_s), start_s)
            at_s = (first_s[:, None] + steps_s).ravel()
        return np.minimum(self.on_screen(at_s), last)

    def on_screen(self, at_s: np.ndarray | float) -> np.ndarray:
        """The index of the frame that shows at each time."""
        return np.searchsorted(self.times_s, np.asarray(at_s + self._rounding_s), side="right") - 1
