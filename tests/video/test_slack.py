"""Keyframes stand in for frames where the picture changes slowly, and nowhere else."""

import av
import numpy as np
import pytest

from tests.clips import pan
from vimem.shortcuts import EXACT, OF_FRAMES
from vimem.video import decode
from vimem.video.frames import EVEN, Sampling
from vimem.video.reader import read_windows
from vimem.video.scan import scan

TEN = Sampling(EVEN, (24, 32))
EACH_SECOND = {"g": "24", "sc_threshold": "0", "preset": "veryfast"}
OPEN_GOP = {"x265-params": "keyint=24:scenecut=0:pools=none:log-level=error", "preset": "ultrafast"}


def slow(photo, seconds=7):
    return np.stack(pan(photo[::3, ::3], 24 * seconds, margin=16))


def windows(path, shortcuts=OF_FRAMES, **options):
    return list(read_windows(path, [TEN], shortcuts=shortcuts, **options))


def times_s(path, shortcuts=OF_FRAMES, **options):
    return np.concatenate([one.frames[TEN].times_s for one in windows(path, shortcuts, **options) if one.regular])


def test_a_slow_pan_is_read_from_its_keyframes(photos, write_video, tmp_path):
    path = write_video(tmp_path / "pan.mp4", slow(photos["coffee"]), **EACH_SECOND)
    np.testing.assert_allclose(times_s(path), [0, 1, 2, 2, 3, 4, 5, 5, 6, 6])
    np.testing.assert_allclose(times_s(path, EXACT), 7 * np.array(EVEN), atol=1 / 24)
    assert windows(path)[0].repeatable == ()


def test_frames_stay_where_they_are_beside_a_cut_and_in_fast_motion(photos, scene, write_video, tmp_path):
    edit = np.concatenate([slow(photos["coffee"])[:82], slow(photos["rocket"])[82:]])
    path = write_video(tmp_path / "edit.mp4", edit, **EACH_SECOND)
    np.testing.assert_allclose(times_s(path), [0, 1, 2, 2, 3.125, 3.833, 5, 5, 6, 6], atol=0.001)
    path = write_video(tmp_path / "fast.mp4", scene(168), **EACH_SECOND)
    np.testing.assert_array_equal(times_s(path), times_s(path, EXACT))


@pytest.mark.parametrize("suffix", [".mp4", ".ts"])
def test_a_long_video_gives_the_same_frames_with_shots_with_threads_and_from_midway(
    photos, write_video, tmp_path, suffix
):
    frames = np.concatenate([slow(photos["coffee"], 40)[:-9], slow(photos["rocket"], 30)])
    path = write_video(tmp_path / f"long{suffix}", frames, **EACH_SECOND)
    plain = times_s(path)
    assert len(plain) == 100 and np.mean(np.abs(plain - plain.round()) < 1e-3) > 0.9
    for options in ({"cuts": "find"}, {"cuts": (39.625,)}, {"threads": 3}):
        np.testing.assert_array_equal(times_s(path, **options), plain)
    np.testing.assert_array_equal(times_s(path, first=6), plain[60:])


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", EACH_SECOND),
        ("a.ts", "libx264", EACH_SECOND),
        ("a.mov", "libx265", OPEN_GOP),
        ("a.mkv", "libvpx", {"g": "24", "deadline": "realtime"}),
    ],
)
def test_a_seek_gives_the_very_frames_and_reads_little(name, codec, options, threads, scene, write_video, tmp_path):
    path, read = write_video(tmp_path / name, scene(480, 48, 64), codec, **options), []
    with av.open(path) as container:
        every = [frame.to_ndarray(format="rgb24").astype(int) for frame in container.decode(video=0)]
    wanted = [360, 383, 411, 456]  # with an open GOP, 383 is stored after a keyframe and shown before it
    pictures = list(decode.seek(scan(path, lambda: None), np.array(wanted), threads, lambda: read.append(1)))
    assert [np.abs(np.array(every) - picture).mean((1, 2, 3)).argmin() for picture in pictures] == wanted
    assert len(read) < 130


def test_a_damaged_keyframe_is_noted_once(photos, write_video, tmp_path):
    path = write_video(tmp_path / "pan.mp4", slow(photos["coffee"]), **EACH_SECOND)
    with av.open(path) as container:
        place = [packet.pos + packet.size // 2 for packet in container.demux() if packet.is_keyframe][3]
    data = bytearray(path.read_bytes())
    data[place : place + 64] = bytes(64)
    path.write_bytes(data)
    notes = [windows(path, cuts=cuts)[-1].note for cuts in (None, "find if likely")]
    assert notes == ["damaged at 3.0 s: scored intact frames in place of 1.0 s"] * 2


@pytest.mark.parametrize("options", [EACH_SECOND, {"sc_threshold": "0"}])
def test_cuts_are_looked_for_only_where_they_are_likely(photos, write_video, tmp_path, options):
    def shots_and_packets(frames, cuts):
        path, read = write_video(tmp_path / "clip.mp4", frames, **options), []
        found = windows(path, cuts=cuts, on_progress=lambda: read.append(1))
        return sorted({one.shot_start_s for one in found} - {None}), len(read)

    take, other = slow(photos["coffee"]), slow(photos["rocket"])
    assert shots_and_packets(np.concatenate([take[:60], other[60:]]), "find if likely")[0] == [0, 2.5]
    (shots, some), (_, every) = (shots_and_packets(take, cuts) for cuts in ("find if likely", "find"))
    assert shots == [0] and some < every
