from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vimem.video.frames import EVEN, KEY, WINDOW_S, Sampling
from vimem.video.timeline import Timeline

seeded = settings(derandomize=True, max_examples=100, deadline=None)
positions = st.lists(st.floats(0, 1), min_size=1, max_size=6).map(tuple)


@st.composite
def timelines(draw):
    """Frames that each last from 10 ms to 9 s."""
    ends_s = np.cumsum(draw(st.lists(st.integers(10, 100) | st.integers(10, 9000), min_size=1, max_size=40))) / 1000
    return Timeline(np.append(0, ends_s[:-1]), ends_s[-1])


def in_milliseconds(frames, rate=24):
    """As WebM stores it."""
    times_s = np.round(np.arange(frames) / rate, 3)
    return Timeline(times_s, times_s[-1] + np.floor(1000 / rate) / 1000)


def test_a_mediaeval_clip():
    timeline = in_milliseconds(168)
    [span] = timeline.windows()
    assert timeline.choose(Sampling(EVEN, (8, 8)), *span).tolist() == [8, 25, 42, 58, 75, 92, 109, 126, 142, 159]
    assert timeline.choose(Sampling(KEY, (8, 8)), *span).tolist() == [0, 84, 167]
    assert timeline.choose(Sampling(KEY, (8, 8), run=3), *span).tolist() == [0, 1, 2, 83, 84, 85, 165, 166, 167]


def test_a_run_keeps_its_pace_at_any_frame_rate():
    run = Sampling((0.5,), (8, 8), run=5)
    assert in_milliseconds(96, rate=48).choose(run, 0, 2).tolist() == [44, 46, 48, 50, 52]
    assert in_milliseconds(24, rate=12).choose(run, 0, 2).tolist() == [11, 11, 12, 12, 13]
    assert in_milliseconds(3).choose(run, 0, 0.124).tolist() == [0, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("frames", "starts_s"), [(336, [0]), (337, [0]), (340, [0, 7]), (360, [0, 7, 14]), (504, [0, 7, 14])]
)
def test_where_windows_start(frames, starts_s):
    assert [start_s for start_s, _ in in_milliseconds(frames).windows()] == pytest.approx(starts_s, abs=0.002)


@seeded
@given(timelines())
def test_windows_cover_the_video(timeline):
    spans = timeline.windows()
    assert spans[0][0] == 0
    assert spans[-1][1] == timeline.end_s
    assert all(before[0] < after[0] == before[1] for before, after in pairwise(spans))
    if len(spans) > 1:
        assert np.diff(spans[:-1]) == pytest.approx(WINDOW_S)
        assert 0.5 <= np.diff(spans[-1]) < WINDOW_S + 0.5
    else:
        assert timeline.end_s < 14.2


@seeded
@given(timelines(), positions)
def test_the_frame_taken_is_the_one_on_screen(timeline, positions):
    goes_s = np.append(timeline.times_s[1:], timeline.end_s)
    for start_s, end_s in timeline.windows():
        taken = timeline.choose(Sampling(positions, (8, 8)), start_s, end_s)
        at_s = start_s + np.array(positions) * (end_s - start_s)
        assert (timeline.times_s[taken] <= at_s + 0.0021).all()
        assert (goes_s[taken] >= at_s - 0.0021).all()
        assert (timeline.times_s[taken] < end_s).all()


@seeded
@given(timelines(), positions, st.integers(2, 16))
def test_runs_go_forward_inside_their_window(timeline, positions, run):
    goes_s = np.append(timeline.times_s[1:], timeline.end_s)
    for start_s, end_s in timeline.windows():
        runs = timeline.choose(Sampling(positions, (8, 8), run=run), start_s, end_s).reshape(len(positions), run)
        assert (np.diff(runs) >= 0).all()
        assert (goes_s[runs] > start_s).all()
        assert (timeline.times_s[runs] < end_s).all()


@seeded
@given(st.integers(16, 1000), positions, st.integers(2, 16))
def test_runs_at_the_frame_rate_are_consecutive_and_hold_their_position(frames, positions, run):
    timeline = in_milliseconds(frames)
    for span in timeline.windows():
        runs = timeline.choose(Sampling(positions, (8, 8), run=run), *span).reshape(len(positions), run)
        assert (np.diff(runs) == 1).all() or span[1] - span[0] < run / 24
        assert (runs == timeline.choose(Sampling(positions, (8, 8)), *span)[:, None]).any(axis=1).all()
