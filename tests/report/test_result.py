import itertools

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vimem.errors import VimemError
from vimem.results import top_windows


def windows(starts_s, scores, length_s=7.0):
    return pd.DataFrame({"start_s": starts_s, "end_s": np.add(starts_s, length_s), "score": scores})


@pytest.mark.parametrize(
    ("scores", "starts_s"), [([0.5, 0.6, 0.8, 0.9], [17, 7, 0]), ([0.5, 0.6, 0.9, 0.8], [14, 7, 0])]
)
def test_only_the_better_of_two_overlapping_windows_is_chosen(scores, starts_s):
    assert top_windows(windows([0, 7, 14, 17], scores), 4)["start_s"].tolist() == starts_s


def test_windows_that_touch_do_not_overlap():
    assert len(top_windows(windows([0, 7 - 1e-6, 14], [1, 2, 3]), 3)) == 3


def test_a_still_is_chosen_once():
    assert len(top_windows(windows([0], [0.5], length_s=0), 3)) == 1


@settings(derandomize=True, deadline=None, max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 60), st.floats(0, 1)), min_size=1, max_size=12))
def test_a_window_is_passed_over_only_for_a_better_one_that_overlaps_it(pairs):
    segments = windows(*zip(*pairs, strict=True))
    top = top_windows(segments, len(segments))
    assert top["score"].is_monotonic_decreasing
    assert all(abs(one - other) >= 7 for one, other in itertools.combinations(top["start_s"], 2))
    for left in segments.drop(top.index).itertuples():
        assert ((abs(top["start_s"] - left.start_s) < 7) & (top["score"] >= left.score)).any()


def test_top_stops_at_the_count(make_result):
    result = make_result(frame_count=3, window_scores=[0.6, 0.9, 0.7, 0.8])
    assert result.top(2)["best_frame_s"].tolist() == [10, 24]
    with pytest.raises(VimemError, match="at least 1, not 0"):
        result.top(0)


def test_the_thumbnail_is_the_best_frame(make_result):
    result = make_result()
    assert np.array_equal(result.thumbnail, result.frames[3])
    assert result.thumbnail_s == pytest.approx(2.5)


def test_a_result_prints_on_one_line_at_its_own_scale(make_result):
    clip, still = make_result(), make_result("a.jpg", frame_count=1, scale=100)
    assert repr(clip) == "<ClipResult 'clip.mp4': score 0.800, 90% interval 0.700 to 0.900, best frame at 2.5 s>"
    assert repr(still) == "<ClipResult 'a.jpg': score 80.0, 90% interval 70.0 to 90.0>"
    assert "3 windows" in repr(make_result(frame_count=3, window_scores=[0.7, 0.8, 0.9]))


def test_a_notebook_shows_the_frames_and_keeps_text_as_text(make_result, markup, visit, tmp_path):
    path = tmp_path / "cell.html"
    path.write_text("<meta charset=utf-8>" + make_result(markup, caption=markup)._repr_html_(), encoding="utf-8")
    page = visit(path)
    assert page.inner_text("body").count(markup) == 2
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 10
