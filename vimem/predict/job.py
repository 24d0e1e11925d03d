"""Score a set of clips and write what was asked for."""

import os
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.errors import VimemError
from vimem.output import check_outputs
from vimem.predict.cached import results
from vimem.predict.model import Model
from vimem.predict.request import Captions, Clips, Request, make_requests, named_path
from vimem.report.table import check_table_suffix, write_table
from vimem.results import COLUMNS, ClipScore

SEGMENT_COLUMNS = ["file", "start_s", "end_s", "score", "low", "high"]
DECIMALS = 6
File = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Tables:
    scores: pd.DataFrame  # a row per file
    windows: pd.DataFrame  # a row per window; with `best_frame_s` where the frames were looked at


def run_job(
    model: Model,
    clips: Clips,
    captions: Captions = None,
    features: File = None,
    *,
    output: File = None,
    report: File = None,
    segments: File = None,
    best_frames: bool = False,
) -> Tables:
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
    check_outputs(files.values(), inputs)

    tables = score_requests(model, requests, files.get("report"), best_frames)
    if "output" in files:
        write_table(tables.scores, files["output"])
    if "segments" in files:
        write_table(tables.windows.reindex(columns=SEGMENT_COLUMNS), files["segments"])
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

        notes = ModelNotes(*(model.about[key] for key in ("name", "meaning", "close_gap", "generated")))
        write_clip_report(report, recorded(), len(requests), notes)
    else:
        for _ in recorded():
            pass
    ordered = [scores[number] for number in range(len(requests))]
    table = pd.DataFrame({name: [getattr(result, name) for result in ordered] for name in COLUMNS})
    return Tables(table.round(DECIMALS), _windows(ordered).round(DECIMALS))


def _windows(scores: Iterable[ClipScore]) -> pd.DataFrame:
    if not (scored := [result for result in scores if not result.error]):
        return pd.DataFrame(columns=SEGMENT_COLUMNS)
    files = [result.file for result in scored for _ in result.windows["score"]]
    columns = {name: np.concatenate([result.windows[name] for result in scored]) for name in scored[0].windows}
    return pd.DataFrame({"file": files} | columns)
