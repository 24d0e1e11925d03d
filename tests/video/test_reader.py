import tracemalloc

import numpy as np
import pytest
from PIL import Image

from vimem.errors import ClipError
from vimem.video.frames import EVEN, KEY, Sampling
from vimem.video.reader import read_windows

STRETCHED = Sampling(EVEN, (48, 48))
KEYS = Sampling(KEY, (96, 128))
WHOLE = Sampling(EVEN, (400, 400), "whole")
GREY_RUNS = Sampling(KEY, (24, 32), run=3, grey=True)
CROPPED = Sampling((0.5,), (96, 96), "crop", run=16)
ALL = [STRETCHED, KEYS, WHOLE, GREY_RUNS, CROPPED]
NO_BARS = (0, 0, 1, 1)


def difference(a, b):
    return np.abs(a.astype(int) - b).mean()


def padded(frames, rows=(0, 0), columns=(0, 0)):
    return np.pad(frames, ((0, 0), rows, columns, (0, 0)))


def test_each_fit(scene):
    clip = scene(48)
    [window] = read_windows(clip, ALL)
    assert (window.start_s, window.end_s, window.picture_box) == (0, 2, NO_BARS)
    assert window.frames[STRETCHED].pixels.shape == (10, 48, 48, 3)
    assert window.frames[GREY_RUNS].pixels.shape == (9, 24, 32, 1)
    assert window.frames[KEYS].times_s == pytest.approx([0, 1, 47 / 24])
    assert np.array_equal(window.frames[KEYS].pixels, clip[[0, 24, 47]])
    assert np.array_equal(window.frames[WHOLE].pixels[0], clip[2])  # not enlarged
    assert np.array_equal(window.frames[CROPPED].pixels, clip[16:32, :, 16:112])


def test_shrinking_does_not_alias():
    stripes = np.zeros((720, 1280, 3), np.uint8)
    stripes[:, ::3] = 255
    stripes[:100] = 255
    [window] = read_windows(stripes, [STRETCHED])
    assert np.abs(window.frames[STRETCHED].pixels[0, 12:, 1:-1] - 85.0).max() < 3


def test_a_still_is_one_window_at_time_zero(scene, tmp_path):
    picture = scene(1)[0]
    Image.fromarray(picture).save(tmp_path / "misnamed.mp4", "PNG")
    for source in (picture, tmp_path / "misnamed.mp4"):
        [window] = read_windows(source, ALL)
        assert not any(frames.times_s.any() for frames in window.frames.values())
        assert np.array_equal(window.frames[KEYS].pixels, [picture] * 3)


@pytest.mark.parametrize(
    "array", [np.zeros((4, 8, 8, 3)), np.zeros((4, 3, 8, 8), np.uint8), np.zeros((0, 8, 8, 3), np.uint8), np.zeros(3)]
)
def test_arrays_of_the_wrong_kind(array):
    with pytest.raises(ClipError, match=r"uint8 RGB of shape \(T, H, W, 3\)"):
        next(read_windows(array, ALL))


@pytest.mark.parametrize(("name", "codec"), [("a.mp4", "libx264"), ("a.mp4", "libx265"), ("a.webm", "libvpx")])
def test_a_sampling_depends_on_neither_the_others_nor_threads(name, codec, scene, write_video, tmp_path):
    clip = padded(scene(72), rows=(16, 16))
    clip[:6] = 0
    path = write_video(tmp_path / name, clip, codec, g="20")
    [together] = read_windows(path, ALL, threads=3)
    for sampling in ALL:
        [alone] = read_windows(path, [sampling])
        assert np.array_equal(alone.frames[sampling].pixels, together.frames[sampling].pixels)
        assert np.array_equal(alone.frames[sampling].times_s, together.frames[sampling].times_s)


@pytest.mark.parametrize(
    ("rows", "columns"), [((17, 17), (0, 0)), ((0, 0), (90, 90)), ((18, 22), (0, 0)), ((12, 12), (16, 16))]
)
def test_bars_are_cropped(rows, columns, scene, write_video, tmp_path):
    clip = scene(24)
    barred = padded(clip, rows, columns)
    [window] = read_windows(write_video(tmp_path / "bars.mp4", barred), ALL)
    [plain] = read_windows(clip, ALL)
    height, width = barred.shape[1:3]
    box = np.array(window.picture_box) * (height, width, height, width)
    assert box == pytest.approx((rows[0], columns[0], height - rows[1], width - columns[1]), abs=1.5)
    assert difference(window.frames[STRETCHED].pixels, plain.frames[STRETCHED].pixels) < 7
    assert window.frames[WHOLE].pixels.shape == (10, height, width, 3)


def test_a_night_sky_is_kept_but_the_bars_around_it_are_not(scene):
    night = padded(scene(1), rows=(60, 0))
    assert next(read_windows(night, [])).picture_box == NO_BARS
    top, _, bottom, _ = next(read_windows(padded(night, rows=(22, 22)), [])).picture_box
    assert (top, bottom) == pytest.approx((0.11, 0.89), abs=0.04)


@pytest.mark.parametrize("shape", ["ball", "box", "tall ball"])
def test_a_black_backdrop_is_kept(shape):
    y, x = np.mgrid[-90:90, -160:160]
    lit = {"ball": np.hypot(x, y) < 70, "box": (abs(x) < 50) & (abs(y) < 70), "tall ball": np.hypot(x, y) < 100}[shape]
    assert next(read_windows(lit[..., None] * np.uint8([200, 120, 40]), [])).picture_box == NO_BARS


def test_black_that_some_frames_fill_is_no_bar(scene):
    clip = scene(24).copy()
    clip[:20, :16] = clip[:20, -16:] = 0
    assert next(read_windows(clip, [])).picture_box == NO_BARS


def test_blank_and_faded_frames_give_way_to_the_nearest_good_one(scene):
    clip = scene(100).copy()
    clip[:20] = clip[:20] * np.linspace(0, 1, 20)[:, None, None, None]
    clip[96:] = 255
    [window] = read_windows(padded(clip, rows=(16, 16)), ALL)
    assert window.picture_box[0] > 0.12
    assert window.frames[STRETCHED].times_s[:3] * 24 == pytest.approx([15, 15, 25])
    assert window.frames[KEYS].times_s * 24 == pytest.approx([15, 50, 95])
    assert np.array_equal(window.frames[STRETCHED].pixels[0], window.frames[STRETCHED].pixels[1])
    assert window.frames[GREY_RUNS].times_s[:3] * 24 == pytest.approx([0, 1, 2])


def test_a_dim_clip_is_neither_faded_nor_blank(scene):
    [window] = read_windows(scene(100) // 12, [STRETCHED])
    assert len(set(window.frames[STRETCHED].times_s)) == 10


def test_blank_windows_are_skipped(scene):
    clip = scene(23 * 24, 16, 16).copy()
    clip[7 * 24 : 14 * 24] = (0, 0, 255)
    assert [window.start_s for window in read_windows(clip, [])] == pytest.approx([0, 14, 21])
    with pytest.raises(ClipError, match="blank: every frame that was sampled"):
        list(read_windows(clip[7 * 24 : 14 * 24], []))


def test_windows_of_a_long_video_hold_their_own_frames(scene, write_video, tmp_path):
    clip = scene(17 * 24, 48, 128)
    sampling = Sampling(EVEN + KEY, (48, 128))
    windows = list(read_windows(write_video(tmp_path / "long.mp4", clip, g="30", crf="10"), [sampling]))
    assert [(window.start_s, window.end_s) for window in windows] == [(0, 7), (7, 14), (14, 17)]
    for window in windows:
        frames = window.frames[sampling]
        ends_s = [window.start_s, (window.start_s + window.end_s) / 2, window.end_s - 1 / 24]
        assert frames.times_s[-3:] == pytest.approx(ends_s)
        assert difference(frames.pixels, clip[np.round(frames.times_s * 24).astype(int)]) < 7


def test_an_hour_is_read_a_window_at_a_time(scene, write_video, tmp_path):
    path = write_video(tmp_path / "hour.mkv", scene(60, 32, 32), times_ms=range(0, 3_600_000, 60_000), bf="0")
    large = Sampling(EVEN, (80, 80))  # 100 MB over the hour
    tracemalloc.start()
    count = sum(1 for _ in read_windows(path, [large]))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 506
    assert peak_bytes < 20e6
