"""The user's own cuts, as people save them."""

from fractions import Fraction

import pytest

from vimem.editing.cuts import read_cuts
from vimem.errors import VimemError
from vimem.video.source import describe

EDL = """TITLE: Spring ad
FCM: NON-DROP FRAME

001  A001     V     C        14:10:00:00 14:10:01:12 01:00:00:00 01:00:01:12
* FROM CLIP NAME: A001.mov
002  A001     A     C        14:10:00:00 14:10:02:00 01:00:00:00 01:00:02:00
003  A002     V     C        09:00:10:00 09:00:11:00 01:00:01:12 01:00:02:12
004  A002     V     C        09:00:11:00 09:00:11:00 01:00:02:12 01:00:02:12
004  A003     V     D    024 03:00:00:00 03:00:02:12 01:00:02:12 01:00:05:00
"""


@pytest.fixture(scope="module")
def sources(write_counter):
    return {"ad.mov": describe(write_counter("ad.mov"))}


def read(tmp_path, sources, text, name="cuts.csv", encoding="utf-8"):
    (tmp_path / name).write_bytes(text.encode(encoding))
    return read_cuts(tmp_path / name, sources)


@pytest.mark.parametrize(
    "text",
    [
        "start_s\n1.5\n3\n",
        "1.5\n3.0\n",
        "Spring ad\n\nShot;START;Note\r\n2;1,5;wide\r\n;;\r\n3;3,0;close\r\n",
        "in,out\n,1.5E+00\n3,\n",
        "Cut\n0:01.5\n00:00:03\n",
        "Timecode\n01:00:01:12\n01:00:03:00\n",
        "file,start_s,end_s,score\nother.mp4,0,9,0.5\nAD.MOV,1.5,3,0.8\n",
        "Timecode List:,00:00:01.5\nScene,Start Frame,Start Timecode,Start Time (seconds)\n2,37,x,1.5\n3,73,x,3\n",
    ],
)
def test_a_table_in_any_usual_form(tmp_path, sources, text):
    assert read(tmp_path, sources, text) == {"ad.mov": (1.5, 3.0)}


@pytest.mark.parametrize(("newline", "encoding"), [("\n", "utf-8"), ("\r\n", "utf-16"), ("\r", "utf-8-sig")])
def test_an_edl_gives_its_pictures_record_times_and_the_middle_of_a_dissolve(tmp_path, sources, newline, encoding):
    pytest.importorskip("opentimelineio")
    assert read(tmp_path, sources, EDL.replace("\n", newline), "AD.EDL", encoding) == {"ad.mov": (0, 1.5, 3, 5)}


def test_a_drop_frame_edl_with_colons(tmp_path, write_counter):
    pytest.importorskip("opentimelineio")
    sources = {"ad.mov": describe(write_counter("ad.mov", Fraction(30_000, 1001), timecode="00:00:58;00"))}
    text = "TITLE: a\nFCM: DROP FRAME\n001  AX V C 00:00:00:00 00:00:02:00 00:00:58:00 00:01:00:02\n"
    assert read(tmp_path, sources, text, "a.edl")["ad.mov"] == pytest.approx((0, 2.002))


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.csv", "start_s\n1\nsoon\n", "line 3: 'soon' is no time"),
        ("a.csv", "start_s\n36\n72\n", "ad.mov lasts 5.0"),
        ("a.csv", "start_s\n00:00:36:00\n00:00:37:00\n", "run from 36.00 s"),
        ("a.csv", "start_s\n", "holds no cuts"),
        ("a.csv", "file,start_s\nother.mp4,1\n", "has cuts for other.mp4"),
        ("a.edl", EDL.replace("01:12", "01:28"), "at the video's 24 frames a second"),
        ("a.otio", "{}", "cannot be read as a timeline"),
        ("a.xml", "<fcpxml/>", "cannot be read as a timeline"),
    ],
)
def test_a_fault_names_the_file_and_the_cause(tmp_path, sources, name, text, message):
    if not name.endswith("csv"):
        pytest.importorskip("opentimelineio")
    with pytest.raises(VimemError, match=f"{name}.*{message}"):
        read(tmp_path, sources, text, name)


def test_cuts_that_name_no_file_are_for_one_video(tmp_path, sources):
    with pytest.raises(VimemError, match="only one"):
        read(tmp_path, sources | {"other.mov": sources["ad.mov"]}, "start_s\n1\n")
