"""Shots as files of their own."""

from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

from vimem.editing.export import export_shots
from vimem.video.frames import Sampling
from vimem.video.reader import read_windows
from vimem.video.scan import scan
from vimem.video.source import describe


def number_on(picture):
    return int(np.packbits(np.asarray(picture.convert("L"))[16, 8::16] > 128)[0])


@pytest.mark.parametrize("times", [None, np.cumsum([0, *[1, 1, 2] * 40]).tolist()], ids=["steady", "variable"])
def test_each_file_holds_just_its_frames_with_their_sound(write_counter, shots_between, tmp_path, times):
    video = write_counter(rate=(rate := Fraction(24_000, 1001)), timecode="01:00:00:00", times=times)
    times_s = np.array(times or range(121)) / float(rate)
    shots = shots_between(video, times_s[[5, 50, 71, 119]]).drop(index=0)
    first, still, second, _ = export_shots(tmp_path, shots, [2, 3], describe(video))
    assert (first.name, still.name) == ("take-shot-002.mp4", "take-shot-002.png")
    assert number_on(Image.open(still)) == 50 and Image.open(still).size == (128, 32)
    for path, frames in ((first, range(50, 71)), (second, range(71, 119))):
        with av.open(str(path)) as shot:
            decoded = list(shot.decode(video=0))
            assert [number_on(frame.to_image()) for frame in decoded] == list(frames)
            assert [frame.time for frame in decoded] == pytest.approx(times_s[frames] - times_s[frames[0]], abs=1e-4)
            length_s = times_s[frames.stop] - times_s[frames.start]
            assert [float(one.duration * one.time_base) for one in shot.streams[:2]] == pytest.approx(
                [length_s] * 2, abs=0.002
            )
    sound = next(read_windows(first, [], sound=True)).sound
    assert 10 * np.abs(np.fft.rfft(sound[:1600])).argmax() == 200 * (1 + int(times_s[50]))
    assert times or describe(first).timecode.at(0) == "01:00:02:02"


def test_nothing_is_overwritten(write_counter, shots_between, tmp_path):
    video = write_counter()
    (tmp_path / "take-shot-001.png").write_text("mine")
    (tmp_path / "take-shot-001 (2).mp4").symlink_to(tmp_path / "elsewhere")
    written = export_shots(tmp_path, shots_between(video, [0, 1]), [1], describe(video))
    assert [path.name for path in written] == ["take-shot-001 (3).mp4", "take-shot-001 (3).png"]
    assert (tmp_path / "take-shot-001.png").read_text() == "mine" and len(list(tmp_path.iterdir())) == 4


def test_awkward_real_videos_look_the_same_once_exported(open_data, shots_between, tmp_path):
    whole = Sampling((0.0,), (48, 48), fit="whole")
    for video in sorted((open_data / "videos").iterdir()):
        if video.name not in ("audio_only.mp4", "black.mp4", "tiny.mp4") and describe(video).is_video:
            times_s = scan(video, lambda: None).timeline.times_s
            shots = shots_between(video, times_s[len(times_s) // 2 :][:4][[0, -1]])
            shot, still = export_shots(tmp_path, shots, [1], describe(video))
            before, after = (
                next(read_windows(path, [whole])).frames[whole].pixels[0].astype(int) for path in (still, shot)
            )
            assert before.shape == after.shape and np.abs(before - after).mean() < 4, video.name
