"""The clip report: a ranking in which each clip opens to show why it scores as it does."""

import json
import math
import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

import numpy as np
import pandas as pd
from matplotlib.ticker import MaxNLocator

from vimem.report.pictures import frames_uris, regions_uris, saliency_uris, thumbnail_uri
from vimem.report.render import score_decimals, score_format, write_html
from vimem.report.ties import ModelNotes, tiers
from vimem.results import UNFAMILIAR, ClipResult, ClipScore
from vimem.video.source import SourceFile, describe

# Up to MOST_SHARES clips share PAGE_BYTES for their pictures and figures. Past that, the page grows instead.
PAGE_BYTES = 46_000_000
MOST_SHARES = 1000
BEST_PARTS = 5


@dataclass(frozen=True)
class Row:
    """What the page keeps of a result, with its pictures encoded. A model that reads no video gives none."""

    clip: ClipScore
    thumbnail: str = ""
    detail: dict[str, Any] | None = None  # what viewer.js reads when the clip is opened


def write_clip_report(
    path: Path, results: Iterable[tuple[ClipScore, Path | None]], count: int, notes: ModelNotes
) -> None:
    """Encode each result and its file as they come, in any order. Their `count` sets the size of the pictures."""
    share_bytes = PAGE_BYTES / np.clip(count, 1, MOST_SHARES)
    rows, failures = [], []
    for result, file in results:
        if isinstance(result, ClipResult):
            source = describe(file) if file and len(result.frames) + len(result.segments) > 2 else None
            rows.append(_encode(result, source if source and source.is_video else None, path, share_bytes, notes))
        elif result.error:
            failures.append(result)
        else:
            rows.append(Row(result))
    rows.sort(key=lambda row: (-row.clip.score, row.clip.file))
    scores, gaps = [row.clip.score for row in rows], [notes.gap(row.clip.unfamiliar) for row in rows]
    bounds = [bound for row in rows for bound in (row.clip.low, row.clip.score, row.clip.high)]
    write_html(
        path,
        "clips.html",
        title="Clips ranked by memorability",
        rows=rows,
        gaps=gaps,
        tiers=tiers(scores, gaps),
        rivals=_rivals(np.array(scores), np.array(gaps)),
        failures=sorted(failures, key=lambda failure: failure.file),
        notes=notes,
        ticks=MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(min(bounds, default=0), max(bounds, default=1)),
        decimals=score_decimals(bounds),
        number=score_format(bounds),
        known=math.isfinite,
    )


def _rivals(scores: np.ndarray, gaps: np.ndarray) -> list[str]:
    """For each of the falling `scores`, the other ranks that it is too close to call against, in words."""
    firsts = np.searchsorted(-scores, -scores - gaps, side="right") + 1
    lasts = np.searchsorted(-scores, -scores + gaps, side="left")
    words = []
    for rank, (first, last) in enumerate(zip(firsts, lasts, strict=True), start=1):
        sides = [(low, high) for low, high in ((first, rank - 1), (rank + 1, last)) if low <= high]
        listed = " and ".join(str(low) if low == high else f"{low}\N{EN DASH}{high}" for low, high in sides)
        words.append(listed and f"rank{'s' * (not listed.isdigit())} {listed}")
    return words


def _encode(result: ClipResult, source: SourceFile | None, page: Path, share_bytes: float, notes: ModelNotes) -> Row:
    order, in_parts = result.times_s.argsort(), result.has_cuts or len(result.segments) > 1
    thumbnail = thumbnail_uri(result.thumbnail, share_bytes / 10)
    detail: dict[str, Any] = {
        "times": _seconds(result.times_s[order]),
        "timecodes": source and list(map(source.timecode.at, result.times_s[order])),
        "scores": _scores(result.frame_scores[order]),
        "best": int(np.flatnonzero(order == result.best_frame)[0]),
        "aspect": result.frames.shape[2] / result.frames.shape[1],
        "duration": float(max([*result.segments["end_s"], *result.shots["end_s"]])),
        "video": source and _link(source.path, page),
        "saliency": saliency_uris(result.saliency[order], share_bytes / 8),
        "regions": None if result.regions is None else regions_uris(result.regions[order], share_bytes / 8),
        "attention": None if result.attention is None or in_parts else _scores(result.attention[order]),
        "timeline": _timeline(result, source, notes) if in_parts else None,
    }
    detail["frames"] = frames_uris(result.frames[order], share_bytes - len(thumbnail) - len(json.dumps(detail)))
    return Row(result.without_frames(), thumbnail, detail)


def _link(video: Path, page: Path) -> str | None:
    """Relative, so that it still holds when the two are moved together."""
    with suppress(ValueError):  # they lie on different drives
        return "./" + quote(os.fsencode(os.path.relpath(video, page.resolve().parent).replace(os.sep, "/")))
    return None


def _timeline(result: ClipResult, source: SourceFile | None, notes: ModelNotes) -> dict[str, Any]:
    def records(parts: pd.DataFrame) -> list[dict[str, Any]]:
        listed = json.loads(parts.assign(number=parts.index + 1).to_json(orient="records", double_precision=5))
        for part in listed:
            part["gap"] = notes.gap(UNFAMILIAR in part.get("note", ""))
            part["timecodes"] = source and [source.timecode.at(part[end]) for end in ("start_s", "end_s")]
        return listed

    parts, best = result.shots if result.has_cuts else result.segments, result.top(BEST_PARTS)
    return {
        "starts": _seconds(parts["start_s"]),
        "scores": _scores(parts["score"]),
        "best": records(best),
        "weakest": records(result.weakest()),
        "shots": records(result.shots) if result.has_cuts else None,
    }


def _seconds(times_s: Iterable[float]) -> list[float]:
    return [round(float(time_s), 3) for time_s in times_s]


def _scores(scores: Iterable[float]) -> Sequence[float | None]:
    return [float(f"{score:.5g}") if math.isfinite(score) else None for score in scores]
