"""From packets' timestamps to the order and times in which their frames are shown."""

import numpy as np

from vimem.video.timeline import DEFAULT_FRAME_S, Timeline

REORDER_FRAMES = 16  # the most by which a frame can be shown before one that it is predicted from
CLOCK_JUMP_S = 10.0  # as in ffmpeg: in a broadcast stream, a longer step is a new clock and not a pause


def without_clock_jumps(pts_s: np.ndarray, dts_s: np.ndarray) -> np.ndarray:
    """(packets,) display times in which recordings that were joined follow one another."""
    known = np.flatnonzero(np.isfinite(dts_s))
    steps_s = np.diff(dts_s[known])
    backward = steps_s < -0.1
    if not (ordinary := ~backward & (steps_s <= CLOCK_JUMP_S)).any():
        return pts_s
    frame_s = np.median(steps_s[ordinary])
    corrections_s = np.zeros(len(pts_s))
    corrections_s[known[1:][backward]] = frame_s - steps_s[backward]
    pts_s = pts_s + corrections_s.cumsum()

    # With B-frames, the decoding times jump some packets after the display times do, so they cannot place a pause.
    order = np.argsort(pts_s, kind="stable")
    gaps_s = np.diff(pts_s[order])
    pts_s[order[1:]] -= np.where(gaps_s > CLOCK_JUMP_S, gaps_s - frame_s, 0).cumsum()
    return pts_s


def display_order(
    pts_s: np.ndarray, durations_s: np.ndarray, keys: np.ndarray, hidden: np.ndarray
) -> tuple[Timeline, np.ndarray, np.ndarray] | None:
    """The timeline, each packet's index in it or -1, and each one's keyframe. None if no frame is shown."""
    keyframes = np.flatnonzero(keys) if keys.any() else np.array([0])
    # A frame that is stored after a keyframe but shown before it needs the keyframe before that one.
    group = np.searchsorted(keyframes, np.arange(len(pts_s)), side="right") - 1
    group -= pts_s < pts_s[keyframes[group]]
    shown = np.flatnonzero((group >= 0) & ~hidden & np.isfinite(pts_s))
    if not len(shown):
        return None
    shown = shown[np.argsort(pts_s[shown], kind="stable")]
    ranks = np.full(len(pts_s), -1)
    ranks[shown] = np.arange(len(shown))
    times_s = pts_s[shown] - pts_s[shown[0]]
    last_s = durations_s[shown[-1]]
    if last_s <= 0:
        last_s = times_s[-1] / (len(shown) - 1) if times_s[-1] else DEFAULT_FRAME_S
    return Timeline(times_s, float(times_s[-1] + last_s)), ranks, keyframes[np.maximum(group, 0)]
