"""One clip's score, with all that shows why."""

from dataclasses import dataclass

import numpy as np
import pandas as pd


@dataclass(frozen=True, eq=False)
class ClipResult:
    """A clip's frames are its (up to) 10 sampled ones; a long video's are the best frame of each of its best windows."""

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
