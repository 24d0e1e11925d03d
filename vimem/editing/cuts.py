"""Read the user's own cuts, from a timeline or a table."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path, PurePosixPath
from typing import Any
from urllib.parse import unquote

import pandas as pd

from vimem.data.header import Column
from vimem.data.matching import clip_name, match_names, some
from vimem.data.sheets import place, read_text
from vimem.data.tables import read_table
from vimem.editing.formats import ADAPTERS, import_otio, is_timeline
from vimem.errors import VimemError
from vimem.video.source import SourceFile
from vimem.video.timecode import TIMECODE, Timecode, can_drop_frames

_STARTS = ("start_time_seconds", "start", "start_time", "start_seconds", "start_timecode", "record_in", "in", "in_s")
START = Column("start_s", aliases=(*_STARTS, "cut_s", "cut", "cuts", "time_s", "time", "seconds", "timecode"))
END = Column(
    "end_s", required=False, aliases=("end_time_seconds", "end", "end_time", "record_out", "out"), advised=False
)
VIDEO = Column("video", required=False, aliases=("file", "filename", "path"), advised=False)
_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|[.,]\d+)(?:[eE][-+]?\d\d?)?) ?s?")
SLACK_S = 1.0  # by which an edit may outlast its video


def read_cuts(path: Path, sources: Mapping[str, SourceFile]) -> dict[str, tuple[float, ...]]:
    """By a video's name, the seconds at which its shots begin and end. One that is not named has no entry."""
    videos = {name: source for name, source in sources.items() if source.is_video}
    cuts = _from_timeline(path, videos) if is_timeline(path) else _from_table(path, videos)
    for name, times_s in cuts.items():
        if videos[name].length_s and not 0 <= min(times_s) <= max(times_s) <= videos[name].length_s + SLACK_S:
            raise VimemError(
                f"{path}: its cuts run from {min(times_s):.2f} s to {max(times_s):.2f} s, "
                f"and {name} lasts {videos[name].length_s:.2f} s"
            )
    return {name: tuple(sorted(set(times_s))) for name, times_s in cuts.items()}


def _only_video(path: Path, videos: Mapping[str, SourceFile]) -> str:
    if len(videos) != 1:
        raise VimemError(f"{path} names none of the {len(videos)} videos, so it can be for only one: {some(videos)}")
    return next(iter(videos))


def _from_table(path: Path, videos: Mapping[str, SourceFile]) -> dict[str, list[float]]:
    table = read_table(path, [START, END, VIDEO], header_optional=True)
    if not len(table := table[table.filter([START.name, END.name]).ne("").any(axis=1)]):
        raise VimemError(f"{path} holds no cuts")
    if VIDEO.name in table and any(table[VIDEO.name]):
        groups = dict(iter(table.groupby(table[VIDEO.name].replace("", None).ffill().map(clip_name, "ignore"))))
        if not (matches := match_names(videos, groups, path)):
            raise VimemError(f"{path} has cuts for {some(groups)}, and the videos are {some(videos)}")
        return {name: _seconds(path, groups[other], videos[name]) for name, other in matches.items()}
    return {(name := _only_video(path, videos)): _seconds(path, table, videos[name])}


def _seconds(path: Path, rows: pd.DataFrame, source: SourceFile) -> list[float]:
    """From seconds, a clock's time or timecode."""
    times_s, frames, timecode = [], [], source.timecode
    cells = rows.filter([START.name, END.name]).stack()
    for (line, _), text in cells[cells != ""].items():
        if match := TIMECODE.fullmatch(text):
            drop_frame = can_drop_frames(timecode.rate) and (match[4] == ";" or timecode.drop_frame)
            frames.append(Timecode(timecode.rate, drop_frame).number_of(text))
        elif match := _CLOCK.fullmatch(text):
            times_s.append(3600 * int(match[1] or 0) + 60 * int(match[2] or 0) + float(match[3].replace(",", ".")))
        else:
            raise VimemError(f"{place(path, line)}: {text!r} is no time; write 83.5, 1:23.5 or 00:01:23:12")
    return times_s + _from_record(frames, source)


def _from_record(frames: list[int], source: SourceFile, drop_frame: bool = False) -> list[float]:
    """An edit's timecode starts where the video's does, at zero, on the hour, or if it is as long, anywhere."""
    if not frames:
        return []
    rate = source.timecode.rate
    hour = Timecode(rate, drop_frame or source.timecode.drop_frame).number_of("01:00:00:00")
    origins = [source.timecode.first_frame, 0, min(frames) // hour * hour]
    origins += [min(frames)] * (abs((max(frames) - min(frames)) / rate - source.length_s) < SLACK_S)
    fitting = (one for one in origins if one <= min(frames) and (max(frames) - one) / rate <= source.length_s + SLACK_S)
    origin = next(fitting, origins[2])
    return [float((frame - origin) / rate) for frame in frames]


def _from_timeline(path: Path, videos: Mapping[str, SourceFile]) -> dict[str, list[float]]:
    """Clips that are taken from one of the videos give their places in it. Otherwise the video is the edit itself."""
    if not videos:
        raise VimemError(f"{path}: none of the files is a video, so there is nothing to cut")
    text, cuts = read_text(path), {}
    if path.suffix.lower() == ".edl" and re.search(r"^FCM: *DROP", text, re.MULTILINE | re.IGNORECASE):
        text = re.sub(r"(\d\d:\d\d:\d\d):(\d\d)", r"\1;\2", text)  # the adapter goes by the separator alone
    drop_frame = bool(re.search(r"\d\d;\d\d", text))
    rates = {source.timecode.rate for source in videos.values()}
    for rate in rates if path.suffix.lower() == ".edl" else [None]:  # an EDL does not say its own
        edl_rate = float(rate if drop_frame and can_drop_frames(rate) else round(rate)) if rate else None
        tracks = _video_tracks(path, text, edl_rate)
        clips = [clip for track in tracks for clip in track.find_clips()]
        for name, source in videos.items():
            own = [clip.trimmed_range() for clip in clips if _is_of(clip, source)]
            if own and rate in (None, source.timecode.rate):
                frames = [
                    _frame(end, source, rate) for span in own for end in (span.start_time, span.end_time_exclusive())
                ]
                cuts[name] = _from_record(frames, source, drop_frame)
    if cuts:
        return cuts
    source = videos[name := _only_video(path, videos)]
    if not (frames := [_frame(edge, source, rate) for track in tracks for edge in _record_edges(track, bool(rate))]):
        raise VimemError(f"{path} holds no video clips")
    return {
        name: _from_record(frames, source, drop_frame) if rate else [float(n / source.timecode.rate) for n in frames]
    }


def _video_tracks(path: Path, text: str, edl_rate: float | None) -> list[Any]:
    otio = import_otio(path)
    options = {"rate": edl_rate} if edl_rate else {}
    try:
        read = otio.adapters.read_from_string(text, ADAPTERS[path.suffix.lower()], **options)
        timelines = [read] if isinstance(read, otio.schema.Timeline) else list(read)
        return [track for track in timelines[0].video_tracks() if track.enabled]
    except Exception as error:  # the adapters pass on whatever their parsers raise
        rate = f" at the video's {edl_rate:g} frames a second" if edl_rate else ""
        raise VimemError(f"{path} cannot be read as a timeline{rate}: {error}") from error


def _is_of(clip: Any, source: SourceFile) -> bool:
    url = unquote(getattr(clip.media_reference, "target_url", None) or "").replace("\\", "/")
    return clip_name(PurePosixPath(url).name or clip.name).casefold() == clip_name(source.path.name).casefold()


def _record_edges(track: Any, is_edl: bool) -> Iterator[Any]:
    """The middle of a dissolve counts as its cut."""
    start = -track.source_range.start_time if is_edl and track.source_range else None  # where the adapter keeps it
    shifts = {}
    for number, item in enumerate(track):
        if item.schema_name() == "Transition":
            shifts[number] = shifts[number + 1] = (item.out_offset - item.in_offset).rescaled_to(item.in_offset.rate)
    spans = track.range_of_all_children()
    for number, item in enumerate(track):
        if item.schema_name() not in ("Gap", "Transition") and item.enabled:
            span = spans[item]
            for side, edge in enumerate((span.start_time, span.end_time_exclusive())):
                shift = shifts.get(number + side)
                edge = edge if shift is None else edge + type(edge)(shift.value / 2, shift.rate)
                yield edge if start is None else edge + start


def _frame(time: Any, source: SourceFile, edl_rate: Any) -> int:
    return round(time.value if edl_rate else time.to_seconds() * source.timecode.rate)
