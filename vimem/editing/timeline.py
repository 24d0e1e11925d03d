"""Write shots as a timeline, with their scores as markers."""

import re
from collections import Counter
from collections.abc import Mapping
from fractions import Fraction
from functools import partial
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
    sequence, number = (
        _sequence_timecode(used, suffix),
        score_format(shots[["low", "high"]].dropna().to_numpy().ravel()),
    )

    picture, sound = (otio.schema.Track(name, kind=kind) for name, kind in (("V1", "Video"), ("A1", "Audio")))
    for shot, source in zip(shots.itertuples(), used, strict=True):
        timecode = _as_written(source, sequence, suffix)
        span = partial(_span, otio, timecode, _edl_rate(timecode) if suffix == ".edl" else float(timecode.rate))
        end_s, whole_s = (shot.end_s, ends_s[shot.file]) if source.is_video else (max(shot.end_s, STILL_S),) * 2
        reference = otio.schema.ExternalReference(source.path.resolve().as_uri(), span(0, whole_s))
        clip = otio.schema.Clip(_one_line(source.path.name), reference, span(shot.start_s, end_s))
        if suffix == ".xml":
            reference.metadata["fcp_xml"] = {"timecode": _xml_timecode(timecode), "media": _xml_media(source)}
        sound.append(clip.clone() if source.sound_channels else otio.schema.Gap(duration=clip.duration()))
        picture.append(clip)
        if pd.notna(shot.score):
            # XML counts a marker's frames, like a clip's, from the start of the file.
            at_s = shot.best_frame_s + (timecode.seconds_of(0) if suffix == ".xml" else 0)
            text = f"Memorability {number(shot.score)} ({number(shot.low)} to {number(shot.high)})"
            text, colour = (f"{text}; {shot.note}", "YELLOW") if shot.note else (text, "GREEN")
            facts = {name: getattr(shot, name) for name in ("score", "low", "high", "note")}
            clip.markers.append(otio.schema.Marker(text, span(at_s, at_s), colour, {"vimem": facts}))

    timeline = otio.schema.Timeline(_one_line(path.stem), [picture, *[sound] * any(one.sound_channels for one in used)])
    timeline.global_start_time = otio.opentime.RationalTime(0, float(sequence.rate))
    if suffix == ".xml" and used:
        form = {"samplecharacteristics": _xml_media(used[0])["video"]["samplecharacteristics"]}
        timeline.metadata["fcp_xml"] = {"timecode": _xml_timecode(sequence), "media": {"video": {"format": form}}}
    with whole_file(path) as draft:
        draft.write_bytes(_text(otio, timeline, suffix, sequence).encode())


def _sequence_timecode(sources: list[SourceFile], suffix: str) -> Timecode:
    kinds = Counter((one.timecode.rate, one.timecode.drop_frame) for one in sources if one.is_video).most_common()
    possible = (Timecode(*kind) for kind, _ in kinds if kind[0] in RATES or suffix == ".otio")
    return next(possible, Timecode(Fraction(25)))


def _as_written(source: SourceFile, sequence: Timecode, suffix: str) -> Timecode:
    """An EDL or XML has one rate. A source with another keeps the clock time at which it starts."""
    own = source.timecode
    fits = own.rate == sequence.rate and (suffix != ".edl" or own.drop_frame == sequence.drop_frame)
    if fits or (source.is_video and suffix == ".otio"):
        return own
    start = re.sub(r"\d+$", lambda frames: f"{int(int(frames[0]) * sequence.rate / own.rate):02}", own.at(0))
    return Timecode(sequence.rate, sequence.drop_frame, sequence.number_of(start))


def _span(otio: Any, timecode: Timecode, rate: float, start_s: float, end_s: float) -> Any:
    first = timecode.frame_at(start_s)
    counts = (first, max(1, timecode.frame_at(end_s) - first))
    return otio.opentime.TimeRange(*(otio.opentime.RationalTime(count, rate) for count in counts))


def _edl_rate(timecode: Timecode) -> float:
    """The adapter drops frames at any NTSC rate that can. Other timecode is the same as at the whole rate."""
    return float(timecode.rate if timecode.drop_frame else round(timecode.rate))


def _text(otio: Any, timeline: Any, suffix: str, sequence: Timecode) -> str:
    if suffix != ".edl":
        return otio.adapters.write_to_string(timeline, ADAPTERS[suffix])
    title, events = otio.adapters.write_to_string(timeline, "cmx_3600", rate=_edl_rate(sequence)).split("\n", 1)
    return f"{title}\nFCM: {'NON-' * (not sequence.drop_frame)}DROP FRAME\n{events}"  # which the adapter leaves out


def _xml_timecode(timecode: Timecode) -> dict[str, str]:
    return {"displayformat": "DF" if timecode.drop_frame else "NDF"}


def _xml_media(source: SourceFile) -> dict[str, Any]:
    video = {"samplecharacteristics": dict(zip(("width", "height"), map(str, source.size), strict=True))}
    return {"video": video} | ({"audio": {"channelcount": str(source.sound_channels)}} if source.sound_channels else {})


def _one_line(name: str) -> str:
    return "".join(char if char.isprintable() else " " for char in printable(name))
