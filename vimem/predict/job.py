"""Score a set of clips and write what was asked for."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.errors import ClipError, VimemError
from vimem.features.cache import Cache
from vimem.output import check_outputs
from vimem.predict.memory import Outcomes, remembered
from vimem.predict.model import Model
from vimem.predict.request import Captions, Clips, Request, make_requests
from vimem.report.table import check_table_suffix, write_table

SCORES = ["score", "low", "high"]
WINDOW_COLUMNS = ["start_s", "end_s", *SCORES, "best_frame_s"]  # the last only where the frames were looked at
DECIMALS = 6
File = str | Path | None


@dataclass(frozen=True, eq=False)
class Tables:
    scores: pd.DataFrame  # a row per file
    windows: pd.DataFrame  # a row per window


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
    for table_file in filter(None, (output, segments)):
        check_table_suffix(Path(table_file))
    if report and Path(report).suffix.lower() not in (".html", ".htm"):  # such as a clip, named after a bare --report
        raise VimemError(f"{report}: a report's name must end in .html")
    requests = make_requests(model.file, clips, captions, features)
    inputs = [model.file.path, captions, *(request.source for request in requests)]
    check_outputs(
        [Path(file) for file in (output, segments, report) if file],
        [Path(file) for file in inputs if isinstance(file, str | os.PathLike)],
    )
    tables = score_requests(model, requests, Path(report) if report else None, best_frames)
    if output:
        write_table(tables.scores, Path(output))
    if segments:
        write_table(tables.windows[["file", *WINDOW_COLUMNS[:5]]], Path(segments))
    return tables


def score_requests(
    model: Model, requests: Sequence[Request], report: Path | None = None, best_frames: bool = False
) -> Tables:
    cache = Cache()
    windows: dict[int, np.ndarray] = {}
    errors = [""] * len(requests)

    def scores_alone(new: list[Request]) -> Outcomes:
        from vimem.predict.scoring import score

        for number, outcome in score(model.bundle, new, cache):
            yield number, outcome if isinstance(outcome, ClipError) else {"windows": outcome}

    def in_full(new: list[Request]) -> Outcomes:
        from vimem.predict.explain import explain
        from vimem.predict.packing import pack

        for number, outcome in explain(model.bundle, new):
            yield number, outcome if isinstance(outcome, ClipError) else pack(outcome)

    def noted(outcomes: Outcomes) -> Outcomes:
        for number, outcome in outcomes:
            if isinstance(outcome, ClipError):
                errors[number] = str(outcome)
            else:
                windows[number] = outcome["windows"]
            yield number, outcome

    kind, work = ("explanations", in_full) if report or best_frames else ("scores", scores_alone)
    outcomes = noted(remembered(kind, model, requests, cache, work))
    if report:
        _write_report(report, model, requests, outcomes)
    for _ in outcomes:
        pass
    return _tables([request.name for request in requests], dict(sorted(windows.items())), errors)


def _write_report(path: Path, model: Model, requests: Sequence[Request], outcomes: Outcomes) -> None:
    from vimem.predict.packing import unpack
    from vimem.report.clips import write_clip_report
    from vimem.report.result import Failure, ModelNotes

    results = (
        Failure(requests[number].name, str(outcome))
        if isinstance(outcome, ClipError)
        else unpack(requests[number], outcome)
        for number, outcome in outcomes
    )
    notes = ModelNotes(*(model.about[key] for key in ("name", "meaning", "close_gap", "generated")))
    write_clip_report(path, results, len(requests), notes)


def _tables(names: list[str], windows: dict[int, np.ndarray], errors: list[str]) -> Tables:
    numbers = np.repeat(np.array(list(windows), int), [len(rows) for rows in windows.values()])
    rows = np.concatenate(list(windows.values())) if windows else np.empty((0, len(WINDOW_COLUMNS)))
    by_window = pd.DataFrame(rows, numbers, WINDOW_COLUMNS[: rows.shape[1]])
    by_file = by_window[SCORES].groupby(level=0).mean().reindex(range(len(names))).round(DECIMALS).assign(error=errors)
    by_file.insert(0, "file", names)
    by_window.insert(0, "file", [names[number] for number in numbers])
    return Tables(by_file, by_window.round(DECIMALS).reset_index(drop=True))
