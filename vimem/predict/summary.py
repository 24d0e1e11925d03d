"""From the scores of a clip's windows to the clip's own, and to those of its shots."""

from itertools import pairwise
from typing import Any

import numpy as np

from vimem.extraction.compute import Extracted
from vimem.model.bundle import About
from vimem.model.windows import Scored
from vimem.predict.request import Request
from vimem.results import BLANK, BLURRED, GRAPHIC, LONG_TERM, PATTERN, SCORES, SHOT_COLUMNS, UNFAMILIAR, ClipScore

LEAST_NOTED_S = 0.05


def summarise(request: Request, clip: Extracted, scored: Scored, about: About) -> ClipScore:
    if not np.isfinite(scored.scores).all():
        return request.failed("its score came out as not a number")
    lengths_s = np.nan_to_num(np.diff(clip.spans_s)[:, 0], nan=1.0)  # a clip that is not opened has no times
    weights = np.where(np.isnan(scored.footage_s), lengths_s, scored.footage_s)
    if not (rows := clip.regular & (weights > 0)).any():
        return request.failed(f"not footage: {PATTERN}" if scored.pattern_s.any() else "blank: it is one flat colour")

    names = SCORES + LONG_TERM
    windows = {"start_s": clip.spans_s[rows, 0], "end_s": clip.spans_s[rows, 1]}
    windows |= zip(names, scored.scores[rows].astype(float).T.reshape(-1, rows.sum()), strict=False)
    means: dict[str, Any] = {
        name: float(np.average(windows[name], weights=weights[rows])) for name in names if name in windows
    }
    if clip.details:
        windows["best_frame_s"] = np.concatenate([window["best_frame_s"] for window in clip.details])[rows]
    return ClipScore(
        file=request.name,
        **means,
        note="; ".join(filter(None, (clip.note, _note(scored[clip.regular], weights[clip.regular])))),
        percentile=percentile(means["score"], about.reference_scores),
        caption=request.caption,
        windows=windows,
        shot_columns=_shots(clip, scored, weights) if clip.details else {},
    )


def percentile(score: float, reference: list[float]) -> float:
    """Ties count half. Model files of format version 1 have no reference."""
    if not reference:
        return np.nan
    return 50 * float(sum(np.searchsorted(reference, score, side) for side in ("left", "right"))) / len(reference)  # type: ignore[call-overload]


def _note(scored: Scored, weights: np.ndarray) -> str:
    def mostly(flags: np.ndarray) -> bool:
        return bool(weights @ flags > weights.sum() / 2)

    notes = (
        [f"skipped {max(pattern_s, 0.1):.1f} s of {PATTERN}"]
        if (pattern_s := scored.pattern_s.sum()) > LEAST_NOTED_S
        else []
    )
    notes += [BLURRED] * mostly(scored.blurred)
    notes += [f"{GRAPHIC}, " * mostly(scored.graphic) + UNFAMILIAR] * mostly(scored.unfamiliar)
    return "; ".join(notes)


def _shots(clip: Extracted, scored: Scored, weights: np.ndarray) -> dict[str, np.ndarray]:
    """They tile the video. Where no window lies, it is blank."""
    starts_s, best_s, merits = (
        np.concatenate([window[name] for window in clip.details]) for name in ("shot_start_s", "best_frame_s", "merit")
    )
    members = {start_s: np.flatnonzero(starts_s == start_s) for start_s in np.unique(starts_s[np.isfinite(starts_s)])}
    ends_s = [clip.spans_s[rows[-1], 1] for rows in members.values()]
    shots = []
    for start_s, end_s in pairwise(sorted({0.0, *members, *ends_s, clip.details[0]["video_end_s"].item()})):
        if (rows := members.get(start_s)) is not None and weights[rows].any():
            scores = np.average(scored.scores[rows, :, 0].astype(float), 0, weights[rows])
            best = rows[merits[rows].argmax()]
            shots.append((start_s, end_s, *scores, best_s[best], _note(scored[rows], weights[rows])))
        else:
            shots.append((start_s, end_s, *[np.nan] * 4, BLANK if rows is None else PATTERN))
    return dict(zip(SHOT_COLUMNS, map(np.array, zip(*shots, strict=True)), strict=True))
