"""A file that cannot be read truthfully is refused, with the cause."""

import os
import struct

import av
import numpy as np
import pytest

from vimem.errors import ClipError
from vimem.video.frames import EVEN, KEY, Sampling
from vimem.video.reader import read_windows

SAMPLING = Sampling(EVEN + KEY, (32, 32))


def refusal(path):
    with pytest.raises(ClipError) as caught:
        list(read_windows(path, [SAMPLING]))
    assert path.name not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("nothing.mp4", b"", "empty"),
        ("nothing.jpg", b"", "empty"),
        ("page.mp4", b"<html>Not found</html>" * 50, "not a video"),
        ("page.jpg", b"<html>Not found</html>" * 50, "not a video or an image"),
        ("noise.webm", np.random.default_rng(0).bytes(20_000), "not a video"),
        ("zeros.avi", bytes(20_000), "not a video"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_not_a_video(name, content, cause, tmp_path):
    (tmp_path / name).write_bytes(content)
    assert cause in refusal(tmp_path / name)


def test_not_a_file(tmp_path):
    os.mkfifo(tmp_path / "pipe.mp4")
    assert "not a regular file" in refusal(tmp_path / "pipe.mp4")
    assert "not a regular file" in refusal(tmp_path)
    assert "No such file" in refusal(tmp_path / "gone.mp4")


@pytest.mark.parametrize(
    ("name", "cause"), [("audio_only.mp4", "audio only"), ("black.mp4", "blank"), ("tiny.mp4", "blank")]
)
def test_real_file_without_a_picture(name, cause, open_data):
    assert cause in refusal(open_data / "videos" / name)


def test_heic_is_not_taken_for_one_of_its_tiles(scene, write_video, tmp_path):
    path = write_video(tmp_path / "photo.mp4", scene(1))
    path.write_bytes(path.read_bytes().replace(b"ftypisom", b"ftypheic"))
    assert "HEIC" in refusal(path)


def test_song_with_cover_art(ffmpeg, tmp_path):
    inputs = ["-f", "lavfi", "-i", "sine=d=1", "-f", "lavfi", "-i", "testsrc=d=0.04", "-map", "0", "-map", "1"]
    ffmpeg(*inputs, "-c:v", "png", "-disposition:v", "attached_pic", tmp_path / "song.mp4")
    assert "audio only" in refusal(tmp_path / "song.mp4")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("list.m3u8", "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n"),
        ("script.mp4", "ffconcat version 1.0\nfile other.ts\n"),
    ],
)
def test_playlists_are_not_followed(name, text, scene, write_video, tmp_path):
    write_video(tmp_path / "other.ts", scene(24))
    (tmp_path / name).write_text(text)
    with av.open(tmp_path / name) as unguarded:
        assert next(unguarded.decode(video=0))
    assert "not a video" in refusal(tmp_path / name)


@pytest.mark.parametrize("name", ["concat:other.webm", "-clip %d é.webm", os.fsdecode(b"caf\xe9.webm")], ids=ascii)
def test_a_name_is_only_a_name(name, scene, write_video, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_video(tmp_path / "other.webm", scene(6), "libvpx")
    write_video(tmp_path / "clip.webm", scene(12), "libvpx").rename(name)
    [window] = read_windows((tmp_path / name).relative_to(tmp_path), [SAMPLING])
    assert window.end_s == pytest.approx(0.5, abs=0.002)


def test_frames_past_the_pixel_limit(scene, write_video, tmp_path):
    path = write_video(tmp_path / "huge.webm", scene(2), "libvpx")
    start_code = b"\x9d\x01\x2a"
    small, huge = (start_code + struct.pack("<HH", *size) for size in ((128, 96), (16000, 16000)))
    path.write_bytes(path.read_bytes().replace(small, huge))
    assert "too large" in refusal(path)


@pytest.mark.parametrize(("last_ms", "cause"), [(3_600_000, "hold one frame"), (2_000_000_000, "too long")])
def test_huge_gaps_between_timestamps(last_ms, cause, scene, write_video, tmp_path):
    assert cause in refusal(write_video(tmp_path / "gap.mkv", scene(3), times_ms=[0, 40, last_ms], bf="0"))
