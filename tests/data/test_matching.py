import pytest

from vimem.data.matching import match_names, some
from vimem.errors import VimemError


@pytest.mark.parametrize(
    ("name", "others", "expected"),
    [
        ("a", ["a.mp4", "b.mp4"], "a.mp4"),
        ("a.mp4", ["a.MP4"], "a.MP4"),
        ("a.webm", ["a.mp4"], "a.mp4"),
        ("a.mp4", ["a.jpg", "videos/a.mp4"], "videos/a.mp4"),
        ("a.mp4", ["a.mp4", "old/a.mp4"], "a.mp4"),
        ("C:\\clips\\x\\a.mp4", ["x/a.mp4", "y/a.mp4"], "x/a.mp4"),
        ("7494", ["sources/video7494.webm"], "sources/video7494.webm"),
        ("007", ["7.mp4", "007.mp4"], "007.mp4"),
        ("7", ["007.mp4"], "007.mp4"),
        ("70.0", ["7.mp4", "70.mp4"], "70.mp4"),
        ("CLIP.MP4", ["clip.mp4"], "clip.mp4"),
        ("A", ["a.mp4", "A.mp4"], "A.mp4"),
        ("cafe\u0301", ["café.mp4"], "café.mp4"),
        ("my.clip", ["my.mp4", "my.clip.mp4"], "my.clip.mp4"),
        ("./-clip.mp4", ["clip.mp4", "-clip.mp4"], "-clip.mp4"),
        ("a.mp4", ["a.jpg"], None),
        ("x/a.mp4", ["y/a.mp4"], None),
    ],
)
def test_the_closest_name_matches(name, others, expected):
    assert match_names([name], others).get(name) == expected


def test_a_clip_is_matched_once():
    assert match_names(["007", "7"], ["7.mp4"]) == {"7": "7.mp4"}


@pytest.mark.parametrize(("one", "two"), [("a.mp4", ["x/a.mp4", "y/a.mp4"]), ("a", ["a.mov", "a.mp4"])])
def test_a_name_with_two_meanings_is_an_error_on_either_side(one, two):
    for sides in (([one], two), (two, [one])):
        with pytest.raises(VimemError, match=f"{one} could be {two[0]} or {two[1]}"):
            match_names(*sides)


def test_a_long_list_is_cut_short():
    assert some(list("abcdefg")) == "a, b, c, d, e and 2 more"
