"""Write shots as a timeline, with their scores as markers."""

import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import pandas as pd

from vimem.data.folders import printable
from vimem.editing.formats import ADAPTERS, import_otio
from vimem.errors import VimemError
from vimem.output import whole_file
from vimem.report.render import score_format
from vimem.video.source import SourceFile
from vimem.video.timecode import RATES, Timecode

STILL_S = 5.0  # for which an image is held
MOST_EDL_EVENTS = 999


def write_timeline(
    path: Path, shots: pd.DataFrame, sources: Mapping[str, SourceFile], ends_s: Mapping[str, float]
) -> None:
    """One clip after another for each row of `shots`. `sources` and `ends_s` are by the name in its `file`."""
    otio, suffix = import_otio(path), path.suffix.lower()
    if suffix == ".edl" and len(shots) > MOST_EDL_EVENTS:
        raise VimemError(f"{path}: an EDL holds {MOST_EDL_EVENTS} events, not {len(shots):,}; use .otio, .xml or --top")
    used = [sources[file] for file in shots["file"]]
    common = Counter((one.timecode.rate, one.timecode.drop_frame) for one in used if one.is_video).most_common()
    sequence = Timecode(
        *next((kind for kind, _ in common if kind[0] in RATES or suffix == ".otio"), (Fraction(25), False))
    )
    number = score_format(shots[["low", "high"]].dropna().to_numpy().ravel())

    picture, sound = (otio.schema.Track(name, kind=kind) for name, kind in (("V1", "Video"), ("A1", "Audio")))
    for shot, source in zip(shots.itertuples(), used, strict=True):
        timecode, rate = _as_written(source, sequence, suffix)
        end_s, whole_s = (shot.end_s, ends_s[shot.file]) if source.is_video else (max(shot.end_s, STILL_S),) * 2

        def span(start_s: float, end_s: float, timecode: Timecode = timecode, rate: float = rate) -> Any:
            first = timecode.frame_at(start_s)
            frames = (first, max(1, timecode.frame_at(end_s) - first))
            return otio.opentime.TimeRange(*(otio.opentime.RationalTime(count, rate) for count in frames))

        reference = otio.schema.ExternalReference(source.path.resolve().as_uri(), span(0, whole_s))
        clip = otio.schema.Clip(_one_line(source.path.name), reference, span(shot.start_s, end_s))
        if suffix == ".xml":
            reference.metadata["fcp_xml"] = {"timecode": _xml_timecode(timecode), "media": _xml_media(source)}
        sound.append(clip.clone() if source.sound_channels else otio.schema.Gap(duration=clip.duration()))
        picture.append(clip)
        if pd.notna(shot.score):
            at = span(shot.best_frame_s, shot.best_frame_s)
            if suffix == ".xml":  # which counts a marker's frames, like a clip's, from the start of the file
                at = otio.opentime.TimeRange(at.start_time - reference.available_range.start_time, at.duration)
            text = f"Memorability {number(shot.score)} ({number(shot.low)} to {number(shot.high)})"
            facts = {name: getattr(shot, name) for name in ("score", "low", "high", "note")}
            text += f"; {shot.note}" * bool(shot.note)
            clip.markers.append(otio.schema.Marker(text, at, "YELLOW" if shot.note else "GREEN", {"vimem": facts}))

    timeline = otio.schema.Timeline(_one_line(path.stem), [picture, *[sound] * any(one.sound_channels for one in used)])
    timeline.global_start_time = otio.opentime.RationalTime(0, float(sequence.rate))
    if suffix == ".xml" and used:
        form = {"samplecharacteristics": _xml_media(used[0])["video"]["samplecharacteristics"]}
        timeline.metadata["fcp_xml"] = {"timecode": _xml_timecode(sequence), "media": {"video": {"format": form}}}
    with whole_file(path) as draft:
        draft.write_bytes(_text(otio, timeline, suffix, sequence).encode())


def _as_written(source: SourceFile, sequence: Timecode, suffix: str) -> tuple[Timecode, float]:
    """The source's timecode as the format can hold it, and the rate that OpenTimelineIO is told."""
    own = source.timecode
    fits = own.rate == sequence.rate and (suffix != ".edl" or own.drop_frame == sequence.drop_frame)
    if not (
        fits or (source.is_video and suffix == ".otio")
    ):  # an EDL or XML has one rate, at which the same clock time starts
        start = re.sub(r"\d+$", lambda frames: f"{int(int(frames[0]) * sequence.rate / own.rate):02}", own.at(0))
        own = Timecode(sequence.rate, sequence.drop_frame, sequence.number_of(start))
    return own, _edl_rate(own) if suffix == ".edl" else float(own.rate)


def _edl_rate(timecode: Timecode) -> float:
    """The adapter drops frames at any NTSC rate that can. Other timecode is the same as at the whole rate."""
    return float(timecode.rate if timecode.drop_frame else round(timecode.rate))


def _text(otio: Any, timeline: Any, suffix: str, sequence: Timecode) -> str:
    if suffix != ".edl":
        return otio.adapters.write_to_string(timeline, ADAPTERS[suffix])
    title, _, events = otio.adapters.write_to_string(timeline, ADAPTERS[suffix], rate=_edl_rate(sequence)).partition(
        "\n"
    )
    return f"{title}\nFCM: {'NON-' * (not sequence.drop_frame)}DROP FRAME\n{events}"  # which the adapter leaves out


def _xml_timecode(timecode: Timecode) -> dict[str, str]:
    return {"displayformat": "DF" if timecode.drop_frame else "NDF"}


def _xml_media(source: SourceFile) -> dict[str, Any]:
    video = {"samplecharacteristics": dict(zip(("width", "height"), map(str, source.size), strict=True))}
    return {"video": video} | ({"audio": {"channelcount": str(source.sound_channels)}} if source.sound_channels else {})


def _one_line(name: str) -> str:
    return "".join(char if char.isprintable() else " " for char in printable(name))
