import numpy as np
import pytest

from vimem.errors import VimemError
from vimem.results import GRAPHIC, SHOT_COLUMNS


def test_a_title_is_neither_the_best_shot_nor_the_weakest_nor_the_best_frame(make_result):
    scores, notes = np.array([0.9, 0.6, np.nan, 0.7, 0.2]), np.array([GRAPHIC, "", "blank", "", GRAPHIC])
    columns = dict(zip(SHOT_COLUMNS, (np.arange(5), np.arange(1, 6), *[scores] * 3, np.arange(5), notes), strict=True))
    result = make_result(shot_columns=columns, last_resort=np.arange(10) < 4)
    assert result.top(9)["start_s"].tolist() == [3, 1, 0, 4] and result.weakest()["start_s"].tolist() == [1]
    assert result.best_frame == 4 and make_result(last_resort=np.ones(10, bool)).best_frame == 3


def test_a_box_gets_the_attention_that_falls_in_it(make_result):
    result = make_result()  # in which people look at the top left quarter
    for box, share in {(0, 0, 1, 1): 1, (0, 0, 0.5, 0.5): 0.997, (0.1234, 0, 1, 1): 0.754}.items():
        assert result.saliency_in(*box)["attention"].tolist() == pytest.approx([share] * 10, abs=0.001)
    with pytest.raises(VimemError, match="shares of the frame"):
        result.saliency_in(10, 10, 200, 100)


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
