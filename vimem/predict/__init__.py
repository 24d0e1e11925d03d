"""Score clips. Nothing heavy is imported until one of these functions is called."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from collections.abc import Iterator
    from pathlib import Path

    import pandas as pd

    from vimem.plugins import Plugins
    from vimem.predict.feature_files import Features
    from vimem.predict.model import Model
    from vimem.predict.request import Captions, Clips
    from vimem.results import ClipScore


def load_model(
    name: str | Path = "default", device: str | None = None, plugins: Plugins = None, *, exact: bool = False
) -> Model:
    """Open a shipped model by name, or a run's model file. `device` is "cpu" or "cuda"; by default CUDA, if any.

    With `exact`, it takes none of the shortcuts that make it faster.
    """
    return _opened(name, device, plugins, exact)


def predict(
    clips: Clips = None,
    model: str | Path | Model = "default",
    *,
    captions: Captions = None,
    features: Features = None,
    plugins: Plugins = None,
    device: str | None = None,
    output: str | Path | None = None,
    report: str | Path | None = None,
    segments: str | Path | None = None,
    shots: str | Path | None = None,
    cuts: str | Path | None = None,
    export: str | Path | None = None,
    top: int | None = None,
    shard: tuple[int, int] | None = None,
) -> pd.DataFrame:
    """Score a file, a folder, frames in memory (an array, a tensor or a PIL image), or a list of any of these.

    Returns a row per file: `file`, `score`, the 90% interval `low` to `high`, `error`, which is empty unless the file
    could not be scored, `note`, which says what was done about a flaw or a doubt, and `percentile`. `captions` is a
    table's path or a mapping from file to caption, `features` the path of your own arrays or of MediaEval's official
    features, and `plugins` the code of your own features. A model that reads no video needs no `clips`.

    `output`, `report`, `segments` and `shots` name files to write: this table, an HTML page, a table of every 7-second
    window, and a table or timeline of every shot. `cuts` names your own timeline or table to take the shots from, and
    `export` a folder to write them to as videos. With `top`, those two hold only that many of the best, and the table
    has a further column `top`: a list of each video's best shots or windows, with their times and their best frame's.
    With `shard=(i, n)`, only every n-th clip is scored, from number i on, counting from 0.
    """
    from vimem.predict.job import DECIMALS, run_job

    files = {"output": output, "report": report, "segments": segments, "shots": shots, "cuts": cuts, "export": export}
    tables = run_job(_opened(model, device, plugins), clips, captions, features, **files, top=top, shard=shard)
    if not top:
        return tables.scores
    return tables.scores.assign(top=[clip.top(top).round(DECIMALS).to_dict("records") for clip in tables.clips])


def iter_predict(
    clips: Clips = None,
    model: str | Path | Model = "default",
    *,
    captions: Captions = None,
    features: Features = None,
    plugins: Plugins = None,
    device: str | None = None,
    explain: bool = False,
) -> Iterator[ClipScore]:
    """Like `predict`, but yield each clip's ClipScore as soon as it is ready, which is not in the order given.

    With `explain`, a clip that has a score comes as a ClipResult, with its shots, its frames and their maps.
    """
    from vimem.predict.cached import results
    from vimem.predict.request import make_requests

    opened = _opened(model, device, plugins)
    requests = make_requests(opened.file, clips, captions, features)
    return (result for _, result in results(opened, requests, "frames" if explain else "scores"))


def _opened(model: str | Path | Model, device: str | None, plugins: Plugins, exact: bool = False) -> Model:
    from vimem.plugins import import_plugins
    from vimem.predict.model import Model

    import_plugins(plugins)
    return model.on(device) if isinstance(model, Model) else Model(model, device, exact)
