"""Score a MediaEval test set and write a run file, correctly named."""

import argparse
import logging
from pathlib import Path

from vimem.errors import VimemError, as_command
from vimem.plugins import import_plugins
from vimem.predict.__main__ import add_own_inputs

log = logging.getLogger("vimem.submit")


def submit(
    test_set: Path,
    model: str,
    team: str,
    run: int,
    required: bool,
    year: int,
    folder: Path,
    device: str | None,
    features: list[str] | None = None,
    plugin: list[str] | None = None,
) -> list[Path]:
    """Returns a run file for each of the model's tasks."""
    from vimem.data.clips import NO_CLIP, read_test_set
    from vimem.data.matching import some
    from vimem.output import check_outputs
    from vimem.predict.feature_files import open_feature_files
    from vimem.predict.job import score_requests
    from vimem.predict.model import Model
    from vimem.predict.request import Request, with_files
    from vimem.report.run_file import run_file_name, write_run_file
    from vimem.results import LONG_TERM, SCORES

    import_plugins(plugin)
    opened = Model(model, device)
    if required and opened.about["used_other_task"]:
        raise VimemError(
            f"{opened.file.path} learnt from the short-term labels too, which the required run forbids. "
            "Train it again for one task, with model.use_short_term=false."
        )
    tasks = (
        {"short_term": SCORES, "long_term": LONG_TERM}
        if opened.about["task"] == "both"
        else {opened.about["task"]: SCORES}
    )
    paths = {folder / run_file_name(year, team, task, run, required): columns for task, columns in tasks.items()}
    check_outputs(paths)
    table = read_test_set(test_set)
    if absent := [name for name, reason in table.left_out.items() if reason == NO_CLIP]:
        raise VimemError(f"a run needs every clip, and {test_set} lacks {some(absent)}")
    if opened.file.features_from("video") and table.rows["path"].isna().any():
        raise VimemError(f"{opened.file.path} reads videos, and {test_set} has none")
    clips = table.rows[["file", "path", "captions"]].to_numpy()
    requests = [Request(file, video or Path(file), captions) for file, video, captions in clips]
    requests = with_files(requests, open_feature_files(opened.file, features, table.official))
    scores = score_requests(opened, requests).scores
    if len(failed := scores[scores["error"] != ""]):
        raise VimemError(
            f"a run needs every clip, and these have no score: {some(failed['file'] + ': ' + failed['error'])}"
        )
    for file, note in scores.loc[scores["note"] != "", ["file", "note"]].to_numpy():
        log.info("%s: %s", file, note)
    for path, (score, low, high) in paths.items():
        confidence = (1 - (scores[high] - scores[low])).clip(0, 1).round(6)
        write_run_file(scores.assign(score=scores[score], confidence=confidence), path)
    return list(paths)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m vimem.submit", description=__doc__)
    add = parser.add_argument
    add("test_set", type=Path, metavar="DIR", help="is or contains the test set")
    add("--model", required=True, metavar="NAME|FILE", help="its task decides the run's subtask")
    add("--team", required=True)
    add("--run", type=int, default=1, metavar="N")
    add("--required", action="store_true", help="the required run, which may not use the other subtask's labels")
    add("--year", type=int, choices=(2018, 2019), default=2019)
    add("--folder", type=Path, default=Path(), metavar="DIR", help="where the run file goes")
    add("--device", metavar="cpu|cuda")
    add_own_inputs(parser)
    args = parser.parse_args()
    with as_command():
        print(*submit(**vars(args)), sep="\n")


if __name__ == "__main__":
    main()
