"""A data set on disk as one table of clips."""

import logging
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from os.path import abspath, isfile
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data import layout
from vimem.data.captions import captions_for, read_captions
from vimem.data.labels import Task, check_names, label_columns, read_labels
from vimem.data.matching import clip_id, clip_name, is_file_name, match_names, name_key, some
from vimem.data.official import find_official, official_ids
from vimem.data.tables import FILE, has_columns, possible_names, read_table
from vimem.errors import VimemError
from vimem.video.suffixes import MEDIA_SUFFIXES, VIDEO_SUFFIXES

log = logging.getLogger(__name__)

MIN_CLIPS = 10
NO_CLIP = "a label without a clip"
NO_LABEL = "a clip without a label"

HeldOut = dict[str, Path]  # "val" or "test" -> its table of labels, or the folder of another data set


@dataclass(frozen=True, eq=False)
class ClipTable:
    """`rows` is indexed from 0, and has these columns:

    file        the clip's name, as in the labels
    path        its file, or None in every row where the data set has no videos
    score       the task's label
    responses   how many people the label comes from, or NaN
    short_term  the short-term label where the task is long_term, or NaN
    long_term, long_term_responses    where the task is both, or NaN
    split       "train", "val" or "test"; where the labels fix no splits, all are "train"
    captions    a tuple of strings, which may be empty
    group       a name that clips of one shoot share, or ""
    """

    rows: pd.DataFrame
    official: dict[str, Path]  # the folder of each official feature
    generated: bool
    source: str  # the labels' file, or a test set's folder
    left_out: dict[str, str] = field(default_factory=dict)  # name -> reason
    held_out_official: dict[str, dict[str, Path]] = field(default_factory=dict)  # of a split from a table of its own


def read_csv(root: Path, task: Task = "short_term", held_out: HeldOut | None = None) -> ClipTable:
    """A user's own clips. `root` is the table of labels, or the folder that holds it as scores.csv or train.csv."""
    found = {"train": root} if root.is_file() else _own_labels(root)
    return _with_held_out(_read_own(found.pop("train"), task), found | (held_out or {}), root, task, own=True)


def read_mediaeval(
    root: Path, task: Task, labels: Path | None = None, captions: Path | None = None, held_out: HeldOut | None = None
) -> ClipTable:
    """The MediaEval dev set or Memento10k that `root` is or contains. Files that are not named are looked for."""
    layout.check_folder(root)
    found = {"train": labels} if labels else layout.find_split_labels(root, own=False)
    table = _read_public(root, found.pop("train") if found else layout.find_dev_labels(root), task, captions)
    return _with_held_out(table, found | (held_out or {}), root, task, own=False, captions=captions)


def _own_labels(root: Path) -> dict[str, Path]:
    layout.check_folder(root)
    if found := {"train": scores} if (scores := layout.find_scores(root)) else layout.find_split_labels(root, own=True):
        return found
    raise VimemError(f"{root} holds no scores.csv, with the columns file,score[,caption,group,responses,split]")


def _read_own(labels: Path, task: Task) -> ClipTable:
    folder = labels.parent
    clips = layout.find_media(folder, MEDIA_SUFFIXES)
    # A label may also point outside the folder, or at a file with an unusual suffix.
    names, listed = possible_names(labels, label_columns(task)), set(map(abspath, clips.values()))
    paths = {name: folder / clip_name(name) for name in names}
    others = {name: path for name, path in paths.items() if abspath(path) not in listed and isfile(path)}  # noqa: PTH100, PTH113
    media = [*clips, *filter(is_file_name, others)]
    names_media = not set(map(name_key, media)).isdisjoint(map(name_key, names))
    rows = read_labels(labels, task, media if names_media else [*media, *others], splits=True)
    clips |= {name: others[name] for name in rows["file"] if name in others}
    rows, left_out = _join(rows, clips, labels)
    return ClipTable(rows, {}, layout.is_generated(labels), str(labels), left_out)


def _read_public(root: Path, labels: Path, task: Task, captions: Path | None, with_test: bool = False) -> ClipTable:
    folder, videos, official = _dev_set(root, labels, with_test)
    clips = videos or _official_clips(official)
    rows = read_labels(labels, task, clips, splits=True)
    captions = captions or layout.find_captions(folder, labels, rows["file"], with_test)
    rows, left_out = _join(rows, clips, labels)
    if captions:
        rows["captions"] = captions_for(list(rows["file"]), captions)
    elif not any(rows["captions"]):
        log.info("Found no captions in %s", folder)
    return ClipTable(rows, official, layout.is_generated(folder), str(labels), left_out)


def _with_held_out(
    table: ClipTable, held_out: HeldOut, root: Path, task: Task, own: bool, captions: Path | None = None
) -> ClipTable:
    """Add the clips of each split that has labels of its own, which may be another data set's, and check the whole."""
    for split, path in held_out.items():
        if (table.rows["split"] == split).any():
            raise VimemError(f"{table.source} has {split} clips of its own, and {path} names others; keep one of them")
        table = _merged(table, _read_held_out(path, split, root, task, own, captions), split)
    _log_unmatched(table.left_out)
    return _checked(table)


def _read_held_out(path: Path, split: str, root: Path, task: Task, own: bool, captions: Path | None) -> ClipTable:
    if path.is_dir():
        if scores := layout.find_scores(path):
            return _read_own(scores, task)
        if tables := layout.find_split_labels(path, own=True):
            raise VimemError(
                f"{path} has a table for each split; name one, as in data.{split}={list(tables.values())[-1]}"
            )
        return _read_public(path, layout.find_dev_labels(path), task, None)
    if not own and Path(abspath(path)).is_relative_to(abspath(root)):  # noqa: PTH100
        named = captions and not set(map(name_key, read_captions(captions))).isdisjoint(_name_keys(path, task))
        return _read_public(root, path, task, captions if named else None, with_test=split == "test")
    if has_columns(path, [FILE, layout.ANY_SCORE]) and not own:
        return _read_public(layout.folder_of_labels(path), path, task, None, with_test=True)
    return _read_own(path, task)


def _name_keys(labels: Path, task: Task) -> set[str]:
    return set(map(name_key, possible_names(labels, label_columns(task))))


def _merged(table: ClipTable, part: ClipTable, split: str) -> ClipTable:
    rows = part.rows[part.rows["split"] == split] if (part.rows["split"] == split).any() else part.rows
    if table.rows["path"].isna().all():
        rows = rows.assign(path=None)
    elif rows["path"].isna().any():
        raise VimemError(f"{part.source}: none of its clips was found, and those of {table.source} were")

    def identities(rows: pd.DataFrame) -> pd.Series:
        return pd.Series([abspath(path) if path else clip_id(file) for file, path in rows[["file", "path"]].to_numpy()])  # noqa: PTH100

    if (twice := identities(rows).isin(identities(table.rows)).to_numpy()).any():
        raise VimemError(
            f"both {table.source} and {part.source} list {some(rows['file'][twice])}; a clip has one split"
        )
    if rows["file"].isin(table.rows["file"]).any():  # another data set may use the same names for its own clips
        rows = rows.assign(file=f"{split}/" + rows["file"])
    rows = pd.concat([table.rows, rows.assign(split=split)], ignore_index=True)
    labelled = set(map(name_key, rows["file"]))
    left_out = {
        name: reason
        for name, reason in (table.left_out | part.left_out).items()
        if reason != NO_LABEL or name_key(name) not in labelled
    }
    official = table.held_out_official | {split: part.official}
    return replace(
        table, rows=rows, generated=table.generated or part.generated, left_out=left_out, held_out_official=official
    )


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
    _log_unmatched(left_out)
    return ClipTable(rows, official, layout.is_generated(folder), str(folder), left_out)


def _run_file_name(name: str) -> str:
    name = name.rpartition("/")[2]
    number = re.fullmatch(r"(?:video)?([0-9]+)", clip_id(name))
    return f"video{number[1]}.webm" if number else name


def _dev_set(root: Path, labels: Path, with_test: bool) -> tuple[Path, dict[str, Path], dict[str, Path]]:
    """The nearest folder around the labels that has videos or official features, and those."""
    around = takewhile(lambda folder: Path(abspath(root)) in Path(abspath(folder)).parents, labels.parents)  # noqa: PTH100
    for folder in [*around, *sorted(root.glob("[Tt]est*[Ss]et/" if with_test else "[Dd]ev*[Ss]et/")), root]:
        videos = layout.find_media(folder, VIDEO_SUFFIXES, with_test)
        official = find_official(folder, skip=lambda below: layout.is_test(below) and not with_test)
        if videos or official:
            return folder, videos, official
    return root, {}, {}


def _official_clips(official: Mapping[str, Path]) -> dict[str, None]:
    ids = set[str]().union(*(official_ids(name, folder) for name, folder in official.items()))
    return dict.fromkeys(f"{stem}.webm" for stem in sorted(ids))


def _join(rows: pd.DataFrame, clips: Mapping[str, Path | None], source: Path) -> tuple[pd.DataFrame, dict[str, str]]:
    """Give each row its clip's path, and name the rows and clips that have no partner."""
    clips = clips or dict.fromkeys(rows["file"])  # a set of captions or arrays alone
    matches = match_names(rows["file"], clips, source)
    if not matches:
        raise VimemError(
            f"no row of {source} matches a clip: it names {some(rows['file'])}; the clips are {some(clips)}"
        )
    missing = [name for name in rows["file"] if name not in matches]
    unlabelled = sorted(clips.keys() - matches.values())
    rows = rows[rows["file"].isin(list(matches))].reset_index(drop=True)
    rows.insert(1, "path", pd.Series([clips[matches[name]] for name in rows["file"]], dtype=object))
    return rows, dict.fromkeys(missing, NO_CLIP) | dict.fromkeys(unlabelled, NO_LABEL)


def _log_unmatched(left_out: dict[str, str]) -> None:
    for what, reason in (("Labels without a clip", NO_CLIP), ("Clips without a label", NO_LABEL)):
        if names := [name for name in left_out if left_out[name] == reason]:
            log.warning("%s (%d), left out: %s", what, len(names), some(names))


def _checked(table: ClipTable) -> ClipTable:
    scores = table.rows["score"][table.rows["split"] == "train"]
    if len(scores) < MIN_CLIPS:
        raise VimemError(
            f"{table.source}: too few clips to split; {len(scores)} are labelled for training, of {MIN_CLIPS} needed"
        )
    if scores.nunique() == 1:
        raise VimemError(f"{table.source}: the scores are all equal ({scores.iloc[0]:g}), so there is nothing to learn")
    return table
