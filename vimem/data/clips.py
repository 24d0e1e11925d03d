"""A data set on disk as one table of clips."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import takewhile
from os.path import abspath, isfile
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data import layout
from vimem.data.captions import captions_for
from vimem.data.labels import Task, check_names, label_columns, read_labels
from vimem.data.matching import clip_id, clip_name, is_file_name, match_names, name_key, some
from vimem.data.official import find_official, official_ids
from vimem.data.tables import FILE, possible_names, read_table
from vimem.errors import VimemError
from vimem.video.suffixes import MEDIA_SUFFIXES, VIDEO_SUFFIXES

log = logging.getLogger(__name__)

MIN_CLIPS = 10
NO_CLIP = "a label without a clip"
NO_LABEL = "a clip without a label"


@dataclass(frozen=True, eq=False)
class ClipTable:
    """`rows` is indexed from 0, and has these columns:

    file        the clip's name, as in the labels
    path        its file, or None in every row where the data set has no videos
    score       the task's label
    responses   how many people the label comes from, or NaN
    short_term  the short-term label where the task is long_term, or NaN
    captions    a tuple of strings, which may be empty
    group       a name that clips of one shoot share, or ""
    """

    rows: pd.DataFrame
    official: dict[str, Path]  # the folder of each official feature
    generated: bool
    source: str  # the labels' file, or a test set's folder
    left_out: dict[str, str] = field(default_factory=dict)  # name -> reason


def read_csv(root: Path, task: Task = "short_term") -> ClipTable:
    """A user's own videos or images. `root` is the table of labels, or the folder that holds it as scores.csv."""
    if root.is_file():
        labels = root
    else:
        layout.check_folder(root)
        if (found := layout.find_scores(root)) is None:
            raise VimemError(f"{root} holds no scores.csv, with the columns file,score[,caption,group,responses]")
        labels = found
    folder = labels.parent
    clips = layout.find_media(folder, MEDIA_SUFFIXES)
    # A label may also point outside the folder, or at a file with an unusual suffix.
    names, listed = possible_names(labels, label_columns(task)), set(map(abspath, clips.values()))
    paths = {name: folder / clip_name(name) for name in names}
    others = {name: path for name, path in paths.items() if abspath(path) not in listed and isfile(path)}  # noqa: PTH100, PTH113
    media = [*clips, *filter(is_file_name, others)]
    names_media = not set(map(name_key, media)).isdisjoint(map(name_key, names))
    rows = read_labels(labels, task, media if names_media else [*media, *others])
    clips |= {name: others[name] for name in rows["file"] if name in others}
    if not clips:
        raise VimemError(f"{folder} holds none of the videos or images that {labels.name} names: {some(rows['file'])}")
    rows, left_out = _join(rows, clips, labels)
    return _checked(ClipTable(rows, {}, layout.is_generated(labels), str(labels), left_out))


def read_mediaeval(root: Path, task: Task, labels: Path | None = None, captions: Path | None = None) -> ClipTable:
    """The MediaEval dev set or Memento10k that `root` is or contains. Files that are not named are looked for."""
    layout.check_folder(root)
    labels = labels or layout.find_dev_labels(root)
    folder, videos, official = _dev_set(root, labels)
    clips = videos or _official_clips(official)
    rows = read_labels(labels, task, clips)
    captions = captions or layout.find_captions(folder, labels, rows["file"], with_test=False)
    if not (clips or captions or any(rows["captions"])):
        raise VimemError(f"{folder} holds labels, but no videos, official features or captions to learn from")
    rows, left_out = _join(rows, clips, labels)
    if captions:
        rows["captions"] = captions_for(list(rows["file"]), captions)
    elif not any(rows["captions"]):
        log.info("Found no captions in %s", folder)
    return _checked(ClipTable(rows, official, layout.is_generated(folder), str(labels), left_out))


def read_test_set(root: Path) -> ClipTable:
    """The MediaEval test set that `root` is or contains, with no scores, and names as a run file needs them."""
    layout.check_folder(root)
    folder = layout.find_test_folder(root)
    official = find_official(folder)
    clips = layout.find_media(folder, VIDEO_SUFFIXES) or _official_clips(official)
    if template := layout.find_template(folder):
        listed = read_table(template, [FILE, layout.ANY_SCORE], clips=clips)["file"]
        check_names(template, listed)
        names = list(map(_run_file_name, listed))
    elif clips:
        names = sorted(map(_run_file_name, clips))
    else:
        raise VimemError(f"{folder} holds no test set: no videos, no official features and no template")
    rows = pd.DataFrame({"file": names, "score": np.nan, "responses": np.nan, "short_term": np.nan, "group": ""})
    rows, left_out = _join(rows, clips, template or folder)
    captions = layout.find_captions(folder, template, names, with_test=True)
    rows["captions"] = captions_for(list(rows["file"]), captions) if captions else [()] * len(rows)
    return ClipTable(rows, official, layout.is_generated(folder), str(folder), left_out)


def _run_file_name(name: str) -> str:
    name = name.rpartition("/")[2]
    number = re.fullmatch(r"(?:video)?([0-9]+)", clip_id(name))
    return f"video{number[1]}.webm" if number else name


def _dev_set(root: Path, labels: Path) -> tuple[Path, dict[str, Path], dict[str, Path]]:
    """The nearest folder around the labels that has videos or official features, and those."""
    around = takewhile(lambda folder: Path(abspath(root)) in Path(abspath(folder)).parents, labels.parents)  # noqa: PTH100
    for folder in [*around, *sorted(root.glob("[Dd]ev*[Ss]et/")), root]:
        videos = layout.find_media(folder, VIDEO_SUFFIXES, with_test=False)
        official = find_official(folder, skip=layout.is_test)
        if videos or official:
            return folder, videos, official
    return root, {}, {}


def _official_clips(official: Mapping[str, Path]) -> dict[str, None]:
    ids = set[str]().union(*(official_ids(name, folder) for name, folder in official.items()))
    return dict.fromkeys(f"{stem}.webm" for stem in sorted(ids))


def _join(rows: pd.DataFrame, clips: Mapping[str, Path | None], source: Path) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give each row its clip's path, and name the rows and clips that have no partner."""
    clips = clips or dict.fromkeys(rows["file"])  # a set of captions alone
    matches = match_names(rows["file"], clips, source)
    if not matches:
        raise VimemError(
            f"no row of {source} matches a clip: it names {some(rows['file'])}; the clips are {some(clips)}"
        )
    missing = [name for name in rows["file"] if name not in matches]
    unlabelled = sorted(clips.keys() - matches.values())
    for what, names in (("Labels without a clip", missing), ("Clips without a label", unlabelled)):
        if names:
            log.warning("%s (%d), left out: %s", what, len(names), some(names))
    rows = rows[rows["file"].isin(list(matches))].reset_index(drop=True)
    rows.insert(1, "path", pd.Series([clips[matches[name]] for name in rows["file"]], dtype=object))
    return rows, dict.fromkeys(missing, NO_CLIP) | dict.fromkeys(unlabelled, NO_LABEL)


def _checked(table: ClipTable) -> ClipTable:
    scores = table.rows["score"]
    if len(scores) < MIN_CLIPS:
        raise VimemError(
            f"{table.source}: too few clips to split; {len(scores)} have a label, and {MIN_CLIPS} are needed"
        )
    if scores.nunique() == 1:
        raise VimemError(f"{table.source}: the scores are all equal ({scores[0]:g}), so there is nothing to learn")
    return table
