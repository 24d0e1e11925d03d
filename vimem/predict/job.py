"""Score a set of clips and write what was asked for."""

import logging
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.editing.formats import ADAPTERS, import_otio, is_timeline
from vimem.errors import VimemError
from vimem.output import check_outputs
from vimem.paths import named_path
from vimem.predict.cached import results
from vimem.predict.feature_files import Features, feature_paths
from vimem.predict.model import Model
from vimem.predict.request import Captions, Clips, Request, make_requests
from vimem.report.table import SUFFIXES, check_table_suffix, write_table
from vimem.results import COLUMNS, LONG_TERM, SCORES, SHOT_COLUMNS, ClipScore, Detail, best_first

log = logging.getLogger(__name__)

SEGMENT_COLUMNS = ["start_s", "end_s", *SCORES]
TEXT_COLUMNS = ("file", "error", "note")
DECIMALS = 6
File = str | os.PathLike[str] | None


@dataclass(frozen=True, eq=False)
class Tables:
    clips: list[ClipScore]  # in the order given
    both_tasks: bool

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row per file."""
        columns = COLUMNS + LONG_TERM * self.both_tasks
        return _typed(pd.DataFrame({name: [getattr(clip, name) for clip in self.clips] for name in columns}))

    @cached_property
    def segments(self) -> pd.DataFrame:
        return self._stacked("windows", SEGMENT_COLUMNS + LONG_TERM * self.both_tasks)

    @cached_property
    def shots(self) -> pd.DataFrame:
        return self._stacked("shot_columns", SHOT_COLUMNS)

    def _stacked(self, field: str, columns: list[str]) -> pd.DataFrame:
        if not (tables := {clip: getattr(clip, field) for clip in self.clips if not clip.error}):
            return _typed(pd.DataFrame(columns=["file", *columns]))
        files = [clip.file for clip, table in tables.items() for _ in table["score"]]
        stacked = {name: np.concatenate([table[name] for table in tables.values()]) for name in columns}
        return _typed(pd.DataFrame({"file": files} | stacked))


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """A table with no rows, as a shard may have, gets the types of the others."""
    types = {name: "string" if name in TEXT_COLUMNS else float for name in table.columns}
    return table.astype(types) if table.empty else table.round(DECIMALS)


def run_job(
    model: Model,
    clips: Clips,
    captions: Captions = None,
    features: Features = None,
    *,
    top: int | None = None,
    shard: tuple[int, int] | None = None,
    **named: File,
) -> Tables:
    """`named` may hold the files `output`, `report`, `segments`, `shots` and `cuts`, and the folder `export`."""
    if top is not None and top < 1:
        raise VimemError(f"the number of best shots must be at least 1, not {top}")
    part, parts = shard or (0, 1)
    if not 0 <= part < parts:
        raise VimemError(f"there is no shard {part}/{parts}: of N shards, the first is 0/N and the last is N-1/N")
    files = {option: named_path(file, option) for option, file in named.items() if file is not None}
    cuts, export = files.pop("cuts", None), files.pop("export", None)
    _check_suffixes(files)
    by_shots = bool(export or "shots" in files or (top and model.file.features_from("video")))
    if cuts and not (by_shots or "report" in files):
        raise VimemError(f"{cuts}: cuts change no clip's score, so they need --shots, --top, --report or --export")

    requests = make_requests(model.file, clips, captions, features)
    paths = {request.name: request.source for request in requests if isinstance(request.source, Path)}
    if len(paths) < len({one.name for one in requests}) and (export or is_timeline(files.get("shots", Path()))):
        raise VimemError("a timeline or an export needs files, and some of these clips are frames in memory")
    inputs = [model.file.path, *paths.values(), *feature_paths(model.file, features), *([cuts] if cuts else [])]
    inputs += [named_path(captions, "captions")] if isinstance(captions, str | os.PathLike) else []
    check_outputs([*files.values(), *([export / ".shot"] if export else [])], inputs)

    if (by_shots or "report" in files) and not (export or "shots" in files or model.exact):
        requests = [replace(request, cuts="find if likely") for request in requests]
    if cuts:
        from vimem.editing.cuts import read_cuts
        from vimem.video.source import describe

        given = read_cuts(cuts, {name: describe(path) for name, path in paths.items()})
        requests = [replace(request, cuts=given.get(request.name, request.cuts)) for request in requests]
    tables = score_requests(model, requests[part::parts], "shots" if by_shots else "scores", files.get("report"))
    if "output" in files:
        write_table(tables.scores, files["output"])
    if "segments" in files:
        write_table(tables.segments, files["segments"])
    if export or "shots" in files:
        _hand_over(tables.shots, top, paths, files.get("shots"), export)
    return tables


def _check_suffixes(files: dict[str, Path]) -> None:
    for option, path in files.items():
        if option == "report":
            if path.suffix.lower() not in (".html", ".htm"):  # such as a clip, named after a bare --report
                raise VimemError(f"{path}: a report's name must end in .html")
        elif option != "shots":
            check_table_suffix(path)
        elif is_timeline(path):
            import_otio(path)
        elif path.suffix.lower() not in SUFFIXES:
            raise VimemError(f"cannot write {path}: the name for shots must end in {', '.join([*SUFFIXES, *ADAPTERS])}")


def score_requests(
    model: Model, requests: Sequence[Request], detail: Detail = "scores", report: Path | None = None
) -> Tables:
    scores: dict[int, ClipScore] = {}

    def recorded() -> Iterator[tuple[ClipScore, Path | None]]:
        looks = report and model.file.features_from("video")
        for number, result in results(model, requests, "frames" if looks else detail):
            scores[number], source = result.without_frames(), requests[number].source
            yield result, source if isinstance(source, Path) else None

    if report:
        from vimem.report.clips import write_clip_report

        write_clip_report(report, recorded(), len(requests), model.notes)
    else:
        for _ in recorded():
            pass
    return Tables([scores[number] for number in range(len(requests))], model.file.architecture.tasks > 1)


def _hand_over(
    shots: pd.DataFrame, top: int | None, paths: dict[str, Path], file: Path | None, export: Path | None
) -> None:
    """Write all the shots, or the best `top` across all the files, in order of time."""
    chosen = best_first(shots, top).sort_index() if top else shots
    if file and not is_timeline(file):
        write_table(chosen, file)
    if not (export or (file and is_timeline(file))):
        return
    from vimem.editing.export import export_shots
    from vimem.editing.timeline import write_timeline
    from vimem.video.source import describe

    sources, by_file = {name: describe(paths[name]) for name in set(chosen["file"])}, shots.groupby("file")
    if file and is_timeline(file) and len(chosen):
        write_timeline(file, chosen, sources, by_file["end_s"].max().to_dict())
    if export:
        numbers, written = by_file.cumcount() + 1, []
        for name, rows in chosen[chosen["score"].notna()].groupby("file", sort=False):
            written += export_shots(export, rows, list(numbers[rows.index]), sources[str(name)])
        log.info("Wrote %d files to %s.", len(written), export)
