"""Score a MediaEval test set and write a run file, correctly named."""

import argparse
import logging
from pathlib import Path

from vimem.errors import VimemError, as_command

log = logging.getLogger("vimem.submit")


def submit(
    test_set: Path, model: str, team: str, run: int, required: bool, year: int, folder: Path, device: str | None
) -> Path:
    from vimem.data.clips import NO_CLIP, read_test_set
    from vimem.data.matching import some
    from vimem.output import check_outputs
    from vimem.predict.job import score_requests
    from vimem.predict.model import Model
    from vimem.predict.request import Request, official_folders, with_official
    from vimem.report.run_file import run_file_name, write_run_file

    opened = Model(model, device)
    if required and opened.about["used_other_task"]:
        raise VimemError(
            f"{opened.file.path} learnt from the short-term labels too, which the required run forbids. "
            "Train it again with model.use_short_term=false."
        )
    path = folder / run_file_name(year, team, opened.about["task"], run, required)
    check_outputs([path])
    table = read_test_set(test_set)
    if absent := [name for name, reason in table.left_out.items() if reason == NO_CLIP]:
        raise VimemError(f"a run needs every clip, and {test_set} lacks {some(absent)}")
    if opened.file.features_from("video") and table.rows["path"].isna().any():
        raise VimemError(f"{opened.file.path} reads videos, and {test_set} has none")
    folders = official_folders(opened.file, table.official, test_set)
    requests = [
        with_official(opened.file, Request(file, video or Path(file), captions), folders)
        for file, video, captions in table.rows[["file", "path", "captions"]].to_numpy()
    ]
    scores = score_requests(opened, requests).scores
    if len(failed := scores[scores["error"] != ""]):
        raise VimemError(
            f"a run needs every clip, and these have no score: {some(failed['file'] + ': ' + failed['error'])}"
        )
    for file, note in scores.loc[scores["note"] != "", ["file", "note"]].to_numpy():
        log.info("%s: %s", file, note)
    write_run_file(scores.assign(confidence=(1 - (scores["high"] - scores["low"])).clip(0, 1).round(6)), path)
    return path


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
    args = parser.parse_args()
    with as_command():
        print(submit(**vars(args)))


if __name__ == "__main__":
    main()
