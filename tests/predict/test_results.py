"""One clip in full, and long videos."""

import numpy as np
import pandas as pd
import pytest

import vimem
from tests.clips import pan, write_clip
from vimem.predict import explain


@pytest.fixture(scope="module")
def model():
    return vimem.load_model()


@pytest.fixture(scope="module")
def film(tmp_path_factory, photos):
    """24 seconds: a dull scene, a memorable one from 7 to 14 seconds, and the dull one again."""
    dull = np.repeat(photos["rocket"][:, :96], 4, 1)
    frames = pan(dull, 28) + pan(photos["astronaut"], 28) + pan(dull, 40)
    return write_clip(tmp_path_factory.mktemp("film") / "film.mp4", frames, rate=4)


def test_a_result_has_the_documented_fields_and_the_tables_score(model, clips):
    result = model.predict(clips / "coffee.mp4")
    assert result.score == pytest.approx(vimem.predict(clips / "coffee.mp4")["score"][0], abs=1e-3)
    assert result.low < result.score < result.high
    np.testing.assert_allclose(result.times_s, np.arange(0.35, 7, 0.7), atol=0.05)
    assert (result.frames.shape, result.frames.dtype) == ((10, 288, 368, 3), np.uint8)
    assert result.frame_scores.mean() == pytest.approx(result.score, abs=0.01)
    np.testing.assert_allclose(result.saliency.sum((1, 2)), 1, atol=1e-4)
    assert len(result.regions) == 10 and "coffee.mp4" in repr(result)


def test_lists_and_arrays_are_taken_by_both_calls(model, clips, photos):
    paths, frames = [clips / "rocket.mp4", str(clips / "coffee.mp4")], np.stack(pan(photos["rocket"], 48))
    table = vimem.predict(paths)
    np.testing.assert_allclose([result.score for result in model.predict(paths)], table["score"], atol=1e-3)
    assert model.predict(frames).score == pytest.approx(vimem.predict(frames)["score"][0], abs=1e-3)
    assert model.predict(frames).score == pytest.approx(table["score"][0], abs=0.02)
    assert model.predict(photos["rocket"]).times_s.tolist() == [0]


def test_what_cannot_be_scored_raises_from_a_model_and_is_a_row_in_a_table(model, tmp_path):
    (tmp_path / "empty.mp4").touch()
    with pytest.raises(vimem.VimemError, match=r"empty\.mp4: .*empty"):
        model.predict(tmp_path / "empty.mp4")
    with pytest.raises(vimem.VimemError, match="uint8"):
        model.predict(np.zeros((4, 8, 8, 3)))
    assert "blank" in vimem.predict(np.zeros((4, 8, 8, 3), np.uint8))["error"][0]


def test_maps_cover_the_whole_frame_and_leave_its_bars_empty(model, photos):
    plain, boxed = (
        model.predict(photos["astronaut"]),
        model.predict(np.pad(photos["astronaut"], ((0, 0), (192, 192), (0, 0)))),
    )
    assert boxed.saliency[0, :, :29].sum() == boxed.regions[0, :, :6].sum() == 0
    peaks = [result.saliency[0].sum(0).argmax() for result in (plain, boxed)]
    assert peaks[1] == pytest.approx(30 + peaks[0] / 2, abs=2)


def test_hiding_the_marked_regions_moves_the_score_more_than_hiding_others(model, open_data):
    from scripts.check_regions import masking_changes

    changes = masking_changes(model, sorted((open_data / "osie/images").iterdir())[:16])
    assert changes["raising"].mean() < changes["random"].mean() - 0.008
    assert changes["raising"].mean() < 0 < changes["lowering"].mean()
    assert changes["raising"].abs().mean() > changes["random"].abs().mean()


def test_a_long_video_is_the_mean_of_its_windows_and_its_best_moment_is_found(model, film, tmp_path):
    table = vimem.predict(film, segments=tmp_path / "segments.csv")
    segments, result = pd.read_csv(tmp_path / "segments.csv"), model.predict(film)
    assert list(segments) == ["file", "start_s", "end_s", "score", "low", "high"]
    assert segments["start_s"].tolist() == [0, 7, 14, 21]
    assert table["score"][0] == pytest.approx(np.average(segments["score"], weights=[7, 7, 7, 3]), abs=1e-5)
    np.testing.assert_allclose(result.segments["score"], segments["score"], atol=1e-3)
    assert [window["start_s"] for window in vimem.predict(film, top=1)["top"][0]] == [7]
    assert result.top(1)["start_s"].item() == 7 and 7 < result.thumbnail_s < 14 and len(result.top(9)) == 3


def test_a_long_video_keeps_a_bounded_number_of_frames(model, film, monkeypatch):
    monkeypatch.setattr(explain, "MOST_FRAMES", 2)
    monkeypatch.setattr(explain.Explainer, "cuts", lambda *_: ())
    result = model.predict(film)
    assert len(result.frames) == len(result.saliency) == 2 and len(result.segments) == 4 and 7 < result.thumbnail_s < 14


def test_a_trained_model_explains_itself_with_its_caption(demo_run, demo):
    trained, clip = vimem.load_model(demo_run), demo / "dev-set/sources/video1.webm"
    dull, vivid = (trained.predict(clip, f"old {word} by the park") for word in ("fog", "clown"))
    assert vivid.score > dull.score + 0.05 and vivid.frame_scores.mean() == pytest.approx(vivid.score, abs=0.02)
    assert vivid.score == pytest.approx(
        vimem.predict(clip, trained, captions={clip.name: "old clown by the park"})["score"][0], abs=1e-3
    )
    assert np.abs(vivid.regions).max() > 0 and vivid.attention.sum() == pytest.approx(1, abs=1e-4)
