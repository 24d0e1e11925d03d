"""The clip report: a ranking in which each clip opens to show why it scores as it does."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.ticker import MaxNLocator

from vimem.report.pictures import frames_uri, regions_uri, saliency_uri, thumbnail_uri
from vimem.report.render import score_decimals, score_format, write_html
from vimem.results import ClipResult, ClipScore

# Up to MOST_SHARES clips share PAGE_BYTES for their pictures and figures. Past that, the page grows instead.
PAGE_BYTES = 46_000_000
MOST_SHARES = 1000
BEST_WINDOWS = 5


@dataclass(frozen=True)
class ModelNotes:
    """What a reader needs to know about the model behind a page of scores."""

    name: str
    meaning: str  # a plain sentence or two: what a score is, and what the model learnt from
    close_gap: float  # held-out pairs closer than this came out in the right order less than 70% of the time
    generated: bool  # trained on generated clips, so its scores say nothing about people
    network_share: float = 0.0  # the most of a score that comes from the network whose temporal attention is shown


@dataclass(frozen=True)
class Row:
    """What the page keeps of a result, with its pictures encoded."""

    file: str
    caption: str
    note: str
    score: float
    low: float
    high: float
    long_term: tuple[float, float, float] | None  # score, low, high
    thumbnail: str
    detail: dict[str, Any]  # what viewer.js reads when the clip is opened


def write_clip_report(path: Path, results: Iterable[ClipScore], count: int, notes: ModelNotes) -> None:
    """Encode `results` as they come, in any order. `count`, how many to expect, sets the size of the pictures."""
    share_bytes = PAGE_BYTES / np.clip(count, 1, MOST_SHARES)
    rows, failures = [], []
    for result in results:
        if isinstance(result, ClipResult):
            rows.append(_encode(result, share_bytes))
        else:
            failures.append(result)
    rows.sort(key=lambda row: (-row.score, row.file))
    bounds = [bound for row in rows for bound in (row.low, row.score, row.high)]
    write_html(
        path,
        "clips.html",
        title="Clips ranked by memorability",
        rows=rows,
        rivals=_rivals(np.array([row.score for row in rows]), notes.close_gap),
        failures=sorted(failures, key=lambda failure: failure.file),
        notes=notes,
        ticks=MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(min(bounds, default=0), max(bounds, default=1)),
        decimals=score_decimals(bounds),
        number=score_format(bounds),
    )


def _rivals(scores: np.ndarray, close_gap: float) -> list[str]:
    """For each of the falling `scores`, the ranks that it is too close to call against, in words."""
    firsts = np.searchsorted(-scores, -scores - close_gap, side="right") + 1
    lasts = np.searchsorted(-scores, -scores + close_gap, side="left")
    words = []
    for rank, (first, last) in enumerate(zip(firsts, lasts, strict=True), start=1):
        first, last = first + (first == rank), last - (last == rank)
        words.append("" if first > last else f"rank {first}" if first == last else f"ranks {first}\N{EN DASH}{last}")
    return words


def _encode(result: ClipResult, share_bytes: float) -> Row:
    order = result.times_s.argsort()
    thumbnail = thumbnail_uri(result.thumbnail, share_bytes / 10)
    detail: dict[str, Any] = {
        "times": _seconds(result.times_s[order]),
        "scores": _scores(result.frame_scores[order]),
        "best": int(np.flatnonzero(order == result.frame_scores.argmax())[0]),
        "aspect": result.frames.shape[2] / result.frames.shape[1],
        "duration": float(result.segments["end_s"].max()),
        "saliency": saliency_uri(result.saliency[order], share_bytes / 8),
        "regions": None if result.regions is None else regions_uri(result.regions[order], share_bytes / 8),
        "attention": None if result.attention is None or len(result.segments) > 1 else _scores(result.attention[order]),
        "timeline": _timeline(result) if len(result.segments) > 1 else None,
    }
    detail["frames"] = frames_uri(result.frames[order], share_bytes - len(thumbnail) - len(json.dumps(detail)))
    long_term = (result.long_term_score, result.long_term_low, result.long_term_high)
    scores = (result.score, result.low, result.high, long_term if np.isfinite(long_term).all() else None)
    return Row(result.file, result.caption, result.note, *scores, thumbnail, detail)


def _timeline(result: ClipResult) -> dict[str, Any]:
    return {
        "starts": _seconds(result.segments["start_s"]),
        "scores": _scores(result.segments["score"]),
        "best": result.top(BEST_WINDOWS).to_dict("records"),
    }


def _seconds(times_s: Iterable[float]) -> list[float]:
    return [round(float(time_s), 2) for time_s in times_s]


def _scores(scores: Iterable[float]) -> list[float]:
    return [float(f"{score:.5g}") for score in scores]
