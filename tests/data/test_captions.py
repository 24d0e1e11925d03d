import json

import pytest

from vimem.data.captions import MAX_CAPTION_CHARACTERS, captions_for, read_captions, read_sentences, words
from vimem.errors import VimemError

SEVERAL = {"8": ("a dog", "it runs, fast"), "9": ("a cat",)}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("video1.webm\ta-dog,-running\nvideo2.webm\t#NAME?\nvideo3.webm\t\n", {"video1.webm": ("a-dog,-running",)}),
        ("video1.webm\tpath\nvideo2.webm\t-a-cat\n", {"video1.webm": ("path",), "video2.webm": ("-a-cat",)}),
        ("file,caption\na.mp4,a dog\n", {"a.mp4": ("a dog",)}),
        ('video_id,video_url,description\n8,u,a dog\n9,u,a cat\n8,u,"it runs, fast"\n', SEVERAL),
        ('video_id,description_0,description_1,description_2\n8,a dog,"it runs, fast",\n9,a cat,,\n', SEVERAL),
        (json.dumps([{"filename": name, "captions": texts} for name, texts in SEVERAL.items()]), SEVERAL),
    ],
)
def test_each_format(tmp_path, text, expected):
    path = tmp_path / ("captions.json" if text.startswith("[") else "captions.txt")
    path.write_text(text)
    assert read_captions(path) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file,score\na.mp4,0.5\n", "no column called captions"),
        ('a\t"a dog, running\nb\ta cat\nc\t12 inch"\n', "line 1: a quotation mark is never closed"),
        ("file,caption\n,a dog\n", "line 2: the caption names no clip"),
        ("file,caption\na.mp4,\n", "holds no captions"),
        pytest.param(f"a\tdog\nb\t{'x' * (MAX_CAPTION_CHARACTERS + 1)}\n", "line 2: .* the limit is", id="long"),
    ],
)
def test_faults(tmp_path, text, message):
    (tmp_path / "captions.txt").write_text(text)
    with pytest.raises(VimemError, match=message):
        read_captions(tmp_path / "captions.txt")


def test_clips_get_their_captions_and_the_rest_are_named(caplog):
    caplog.set_level("INFO", "vimem")
    assert captions_for(["x/a.mp4", "b.mp4"], {"a": ("dog",), "c": ("cat",)}) == [("dog",), ()]
    assert caplog.messages == ["Clips without a caption (1): b.mp4", "Captions without a clip (1): c"]


def test_a_table_is_read_by_the_column_that_names_the_clips(tmp_path):
    (tmp_path / "captions.csv").write_text("id,shot,caption\n1,video2,a dog\n2,video1,a cat\n3,./-clip.mp4,none\n")
    clips = ["video1.webm", "video2.webm", "-clip.mp4"]
    assert captions_for(clips, tmp_path / "captions.csv") == [("a cat",), ("a dog",), ()]


def test_captions_for_other_clips_are_an_error():
    with pytest.raises(VimemError, match="no caption matches"):
        captions_for(["a.mp4"], {"b.mp4": ("dog",)})


def test_words():
    assert words("-Two-DOGS, at_a cafe\u0301 (4K)!") == ["two", "dogs", "at", "a", "café", "4k"]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Caption\na dog\na cat\n", {"line 2": ("a dog",), "line 3": ("a cat",)}),
        ("place,caption\npark,a dog\npark,a cat\n", {"line 2": ("a dog",), "line 3": ("a cat",)}),
        ("place,caption\npark,a dog\nhome,a cat\n", {"park": ("a dog",), "home": ("a cat",)}),
        ("video_id,description\n7,a dog\n7,a cat\n", {"7": ("a dog", "a cat")}),
        ("a.webm\ta-dog\na.webm\ta-cat\n", {"a.webm": ("a-dog", "a-cat")}),
    ],
)
def test_rows_that_stand_for_clips_are_joined_only_by_a_clips_name(tmp_path, text, expected):
    (tmp_path / "rows.csv").write_text(text)
    assert read_sentences(tmp_path / "rows.csv") == expected
