"""What a feature asks of a clip, and what it gets back."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image

Source = Path | np.ndarray | Image.Image  # a file, uint8 RGB frames, or a picture

WINDOW_S = 7.0
LONGEST_CLIP_S = 14.0  # anything longer is taken in windows
SAMPLE_RATE_HZ = 16_000

EVEN = tuple((index + 0.5) / 10 for index in range(10))
KEY = (0.0, 0.5, 1.0)
# Which EVEN frame may be replaced by which, of the same view. Two move back and two on, so that no trend is favoured.
REPEATS = {2: 0, 3: 5, 6: 4, 7: 9}

THUMBNAIL_SIZE = (48, 27)  # (width, height) at which frames are compared, whatever their shape
# Where shots begin, in seconds. None leaves shots alone. Cuts are unlikely in a short clip whose frames look alike.
Cuts = Literal["find", "find if likely"] | tuple[float, ...] | None


@dataclass(frozen=True)
class Sampling:
    """Which frames of a window to take, and at what size."""

    positions: tuple[float, ...]  # 0 is the window's first frame and 1 its last
    size: tuple[int, int]  # (height, width)
    # "stretch" and "crop" drop black bars, then stretch the picture to `size` or cut it from the centre.
    # "whole" keeps the frame as a player shows it, shrunk to fit inside `size`.
    fit: Literal["stretch", "crop", "whole"] = "stretch"
    run: int = 1  # frames taken around each position
    step_s: float = 1 / 24  # the time between the frames of a run
    grey: bool = False


@dataclass(frozen=True)
class Frames:
    times_s: np.ndarray  # (positions * run,) seconds from the first frame shown
    pixels: np.ndarray  # (positions * run, H, W, 3) uint8 RGB, or (..., 1) luma


@dataclass(frozen=True)
class Span:
    start_s: float
    end_s: float
    regular: bool = True  # one of the windows that a video has whatever its shots, and that make its score
    shot_start_s: float | None = None  # where shots were asked for, if it is a whole shot or a window of one


@dataclass(frozen=True, kw_only=True)
class Window(Span):
    """A whole clip or shot, or about seven seconds of a longer one."""

    picture_box: tuple[float, float, float, float]  # (top, left, bottom, right) inside the bars, from 0 to 1
    frames: dict[Sampling, Frames]
    durations_s: np.ndarray  # (10,) the time that each of the EVEN frames stands for; 0 where it was passed over
    video_end_s: float
    repeatable: tuple[int, ...] = ()  # those of REPEATS that look like their replacements, where that was asked
    number: int = 0  # among its file's windows, blank ones included
    note: str = ""  # what was done about the file's flaws so far; the last window's note is the file's
    sound: np.ndarray | None = None  # (samples,) float32 mono, where it was asked for and is not silent

    @property
    def share(self) -> float:
        """Of its file. The regular windows' sum to 1."""
        return (self.end_s - self.start_s) / self.video_end_s * self.regular
