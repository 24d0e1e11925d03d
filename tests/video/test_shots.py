"""Cuts, the windows of shots, and the time that each frame stands for."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from scripts.check_cuts import EXACT_S, by_vimem, f1
from scripts.edits import FILM_CUTS, RATE, assemble, read_takes
from tests.clips import pan, write_clip
from vimem.video.frames import EVEN, Sampling
from vimem.video.reader import read_windows
from vimem.video.timecode import Timecode

SMALL, RUNS = Sampling(EVEN, (16, 16)), Sampling((0.5,), (16, 16), run=3)


@pytest.fixture(scope="module")
def takes(photos):
    def take(name, frames):
        return np.stack(pan(np.asarray(Image.fromarray(photos[name]).resize((112, 72))), frames))

    return take


def starts(source, samplings=(), cuts="find"):
    windows = read_windows(source, samplings, cuts=cuts)
    return sorted({round(RATE * window.shot_start_s) for window in windows if window.shot_start_s is not None})


def test_hard_cuts_are_found_on_their_frames_however_short_or_long_the_shots(takes, tmp_path):
    lengths = {"coffee": 97, "rocket": 4, "astronaut": 400, "chelsea": 13}
    edit = np.concatenate([takes(*take) for take in lengths.items()])
    for source in (edit, write_clip(tmp_path / "edit.mp4", edit)):
        assert starts(source) == starts(source, [RUNS]) == [0, 97, 101, 501]
    shots = [(w.start_s, w.end_s) for w in read_windows(edit, [], cuts="find") if w.shot_start_s is not None]
    assert RATE * np.array(shots) == pytest.approx(
        np.array([[0, 97], [97, 101], [101, 269], [269, 437], [437, 501], [501, 514]])
    )


def test_a_flash_a_change_of_light_and_repeated_frames_are_no_cuts(takes):
    clip = np.repeat(takes("coffee", 40), 3, 0)
    clip[30], clip[50:52], clip[80:] = 255, clip[50:52] // 3 + 170, clip[80:] * 0.85
    assert starts(clip) == [0]


@pytest.mark.parametrize("through_black", [False, True])
def test_a_dissolve_or_a_fade_is_divided_in_its_middle(takes, through_black):
    progress = np.clip((np.arange(120) - 50) / 20, 0, 1)[:, None, None, None]
    out, into = (1 - 2 * progress, 2 * progress - 1) if through_black else (1 - progress, progress)
    clip = (out.clip(0) * takes("coffee", 120) + into.clip(0) * takes("astronaut", 120)).astype(np.uint8)
    assert starts(clip) == pytest.approx([0, 60], abs=3)


def test_shots_leave_the_regular_windows_as_they_are(takes, tmp_path):
    path = write_clip(tmp_path / "edit.mp4", np.concatenate([takes("coffee", 200), takes("rocket", 190)]))
    plain = list(read_windows(path, [SMALL]))
    for cuts in ("find", (3.0,)):
        regular = [window for window in read_windows(path, [SMALL], cuts=cuts) if window.regular]
        for one, other in zip(plain, regular, strict=True):
            assert np.array_equal(one.frames[SMALL].pixels, other.frames[SMALL].pixels)
            assert np.array_equal(one.durations_s, other.durations_s)
        every = [window.start_s for window in read_windows(path, [], cuts=cuts)]
        assert [window.start_s for window in read_windows(path, [], first=2, cuts=cuts)] == every[2:]
    assert starts(path, cuts=(0, 3.01, 3.0, 99)) == [0, 72]


@pytest.mark.parametrize("lengths", [(50, 77, 61), (161, 20, 180)])
def test_each_shots_frames_stand_for_just_its_length(takes, tmp_path, lengths):
    edit = np.concatenate(list(map(takes, ("coffee", "rocket", "astronaut"), lengths)))
    for source in (edit, write_clip(tmp_path / "edit.mp4", edit)):
        windows = list(read_windows(source, [SMALL]))
        shots = np.searchsorted(
            np.cumsum(lengths), np.concatenate([RATE * w.frames[SMALL].times_s + 0.5 for w in windows])
        )
        assert RATE * np.bincount(shots, np.concatenate([w.durations_s for w in windows])) == pytest.approx(lengths)


def test_a_dark_shot_beside_bright_ones_is_no_fade(takes):
    [window] = read_windows(np.concatenate([takes("astronaut", 120), takes("coffee", 48) // 3]), [SMALL])
    assert len(set(window.frames[SMALL].times_s)) == 10


def test_the_cuts_of_real_footage(open_data, tmp_path):
    film = open_data / "footage/tears_of_steel.webm"
    assert starts(film) == [0, *FILM_CUTS] and starts(open_data / "footage/car-detection.mp4") == [0]
    takes = read_takes(open_data / "footage", (128, 72))
    for kind in ("cuts", "cuts, variable rate"):
        edit = assemble(tmp_path / "edit.mp4", takes, 20, 7, kind)
        assert f1(by_vimem(edit.path), edit.cuts_s, EXACT_S) > 0.9


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2_000_000), st.sampled_from([(24_000, False), (30_000, False), (30_000, True), (60_000, True)]))
def test_timecode_is_that_of_opentimelineio(frame, kind):
    opentime = pytest.importorskip("opentimelineio").opentime
    timecode = Timecode(rate := Fraction(kind[0], 1001), kind[1])
    text = opentime.to_timecode(opentime.RationalTime(frame, float(rate)), float(rate), kind[1])
    assert timecode.at(float(frame / rate)) == text and timecode.number_of(text) == frame
