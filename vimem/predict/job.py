"""Score a set of clips and write what was asked for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.errors import VimemError
from vimem.output import check_outputs
from vimem.paths import named_path
from vimem.predict.cached import results
from vimem.predict.feature_files import Features, feature_paths
from vimem.predict.model import Model
from vimem.predict.request import Captions, Clips, Request, make_requests
from vimem.report.table import check_table_suffix, write_table
from vimem.results import COLUMNS, LONG_TERM, ClipScore, top_windows

SEGMENT_COLUMNS = ["file", "start_s", "end_s", "score", "low", "high"]
DECIMALS = 6
File = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Tables:
    scores: pd.DataFrame  # a row per file
    windows: pd.DataFrame  # a row per window; with `best_frame_s` where the frames were looked at

    def top(self, count: int) -> pd.DataFrame:
        """The best `count` windows of each file, best first."""
        best = [top_windows(windows, count) for _, windows in self.windows.groupby("file", sort=False)]
        return pd.concat(best, ignore_index=True) if best else self.windows


def run_job(
    model: Model,
    clips: Clips,
    captions: Captions = None,
    features: Features = None,
    *,
    output: File = None,
    report: File = None,
    segments: File = None,
    top: int | None = None,
) -> Tables:
    if top is not None and top < 1:
        raise VimemError(f"the number of best windows must be at least 1, not {top}")
    named = {"output": output, "segments": segments, "report": report}
    files = {option: named_path(file, option) for option, file in named.items() if file is not None}
    for option, path in files.items():
        if option != "report":
            check_table_suffix(path)
        elif path.suffix.lower() not in (".html", ".htm"):  # such as a clip, named after a bare --report
            raise VimemError(f"{path}: a report's name must end in .html")
    requests = make_requests(model.file, clips, captions, features)
    inputs = [model.file.path, *(request.source for request in requests if isinstance(request.source, Path))]
    inputs += [named_path(captions, "captions")] if isinstance(captions, str | os.PathLike) else []
    check_outputs(files.values(), inputs + feature_paths(model.file, features))

    tables = score_requests(model, requests, files.get("report"), best_frames=bool(top))
    if "output" in files:
        write_table(tables.scores, files["output"])
    if "segments" in files:
        write_table(tables.windows.drop(columns="best_frame_s", errors="ignore"), files["segments"])
    return tables


def score_requests(
    model: Model, requests: Sequence[Request], report: Path | None = None, best_frames: bool = False
) -> Tables:
    scores: dict[int, ClipScore] = {}

    def recorded() -> Iterator[ClipScore]:
        for number, result in results(model, requests, explain=bool(report or best_frames)):
            scores[number] = result.without_frames()
            yield result

    if report:
        from vimem.report.clips import ModelNotes, write_clip_report

        about, share = model.about, float(model.file.arrays["net.dense_shares"][:, 0].max())
        notes = ModelNotes(about["name"], about["meaning"], about["close_gap"], about["generated"], share)
        write_clip_report(report, recorded(), len(requests), notes)
    else:
        for _ in recorded():
            pass
    ordered = [scores[number] for number in range(len(requests))]
    columns = COLUMNS + LONG_TERM * (model.file.architecture.tasks > 1)
    table = pd.DataFrame({name: [getattr(result, name) for result in ordered] for name in columns})
    return Tables(table.round(DECIMALS), _windows(ordered).round(DECIMALS))


def _windows(scores: Iterable[ClipScore]) -> pd.DataFrame:
    if not (scored := [result for result in scores if not result.error]):
        return pd.DataFrame(columns=SEGMENT_COLUMNS)
    files = [result.file for result in scored for _ in result.windows["score"]]
    columns = {name: np.concatenate([result.windows[name] for result in scored]) for name in scored[0].windows}
    return pd.DataFrame({"file": files} | columns)
