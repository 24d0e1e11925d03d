"""Timelines that are written, read back as an editing program would."""

from fractions import Fraction
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

from vimem.editing.cuts import read_cuts
from vimem.editing.timeline import write_timeline
from vimem.video.source import describe

otio = pytest.importorskip("opentimelineio")

NTSC_24, NTSC_30 = Fraction(24_000, 1001), Fraction(30_000, 1001)
# The rate, the first frame's timecode and number, and the timecodes of frames 31 and 100
SOURCES = {
    "plain": (Fraction(25), None, 0, "00:00:01:06 00:00:04:00"),
    "23.976": (NTSC_24, "01:00:00:00", 86_400, "01:00:01:07 01:00:04:04"),
    "drop-frame": (NTSC_30, "00:00:59;00", 1770, "00:01:00;03 00:01:02;12"),
    "non-drop 29.97": (NTSC_30, "10:00:59:00", 1_081_770, "10:01:00:01 10:01:02:10"),
}


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml"])
@pytest.mark.parametrize("kind", SOURCES)
def test_times_are_right_in_every_format(write_counter, shots_between, tmp_path, kind, suffix):
    rate, timecode, first, timecodes = SOURCES[kind]
    video, path = write_counter("a & é.mov", rate, timecode=timecode), tmp_path / f"edit{suffix}"
    shots, sources = shots_between(video, [n / rate for n in (0, 31, 100, 120)]), {video.name: describe(video)}
    write_timeline(path, shots, sources, {video.name: float(120 / rate)})

    edl_rate = {"rate": float(rate if kind == "drop-frame" else round(rate))} if suffix == ".edl" else {}
    clips = list(otio.adapters.read_from_file(str(path), **edl_rate).video_tracks()[0].find_clips())
    spans = [(clip.source_range.start_time.value - first, clip.source_range.duration.value) for clip in clips]
    assert np.round(spans, 3).tolist() == [[0, 31], [31, 69], [100, 20]]
    assert all(clip.media_reference.target_url == video.as_uri() for clip in clips)
    assert path.read_text(encoding="utf-8").lower().count("memorability 0.800 (0.700 to 0.900)") == 3
    if suffix == ".edl":  # whose out point is the first frame that is not shown
        assert timecodes in path.read_text(encoding="utf-8")
        assert ("FCM: DROP FRAME" in path.read_text(encoding="utf-8")) == (kind == "drop-frame")
    elif suffix == ".xml":  # whose frames count from the start of the file
        sequence = ElementTree.parse(path).find(".//sequence")
        item = sequence.findall("media/video/track/clipitem")[1]
        assert [item.findtext(tag) for tag in ("in", "out", "start", "end", "marker/in")] == [
            "31",
            "100",
            "31",
            "100",
            "31",
        ]
        assert sequence.findtext(".//file/timecode/string") == (timecode or "00:00:00:00")
        assert sequence.findtext("rate/ntsc") == str(rate.denominator > 1).upper()
        assert len(sequence.findall("media/audio/track/clipitem")) == 3
    else:
        assert clips[1].markers[0].marked_range.start_time == otio.opentime.RationalTime(first + 31, float(rate))
    assert read_cuts(path, sources)[video.name] == pytest.approx([float(n / rate) for n in (0, 31, 100, 120)])


@pytest.mark.parametrize("suffix", [".otio", ".edl", ".xml"])
def test_files_of_several_rates_keep_their_seconds(write_counter, shots_between, tmp_path, suffix):
    videos = [write_counter(f"{rate}.mov", Fraction(rate)) for rate in (25, 10, 50)]
    shots = pd.concat([shots_between(video, [1.2, 2.0]) for video in videos])
    sources = {video.name: describe(video) for video in videos}
    write_timeline(path := tmp_path / f"edit{suffix}", shots, sources, dict.fromkeys(sources, 2.4))
    timeline = otio.adapters.read_from_file(str(path), **({"rate": 25} if suffix == ".edl" else {}))
    for clip in timeline.video_tracks()[0].find_clips():
        assert (clip.source_range.start_time.to_seconds(), clip.duration().to_seconds()) == pytest.approx((1.2, 0.8))
