"""An edit, from the command to its shots, timeline and files."""

import numpy as np
import pandas as pd
import pytest

import vimem
from tests.clips import pan, write_clip
from vimem.predict import explain

LENGTHS = {"rocket": 13, "astronaut": 9, "chelsea": 21, "coffee": 17}  # at 4 frames a second


@pytest.fixture(scope="module")
def shots(photos):
    return [pan(photos[name], frames) for name, frames in LENGTHS.items()]


@pytest.fixture(scope="module")
def edit(tmp_path_factory, shots):
    return write_clip(tmp_path_factory.mktemp("edit") / "ad.mp4", np.concatenate(shots), rate=4)


def test_the_order_of_the_shots_does_not_move_the_score(edit, shots, tmp_path):
    reordered = write_clip(tmp_path / "reordered.mp4", np.concatenate(shots[::-1]), rate=4)
    assert np.ptp(vimem.predict([edit, reordered])["score"]) < 0.01


def test_each_shot_scores_as_it_would_alone(edit, photos, tmp_path):
    table = vimem.predict(edit, shots=tmp_path / "shots.csv")
    found = pd.read_csv(tmp_path / "shots.csv")
    assert list(found) == ["file", "start_s", "end_s", "score", "low", "high", "best_frame_s", "note"]
    assert found["start_s"].tolist() == [0, 3.25, 5.5, 10.75] and found["end_s"].tolist() == [3.25, 5.5, 10.75, 15]
    assert found["best_frame_s"].between(found["start_s"], found["end_s"], "left").all()
    assert found["score"].tolist() == pytest.approx(
        vimem.predict([photos[name] for name in LENGTHS])["score"], abs=0.025
    )
    assert table["score"][0] == pytest.approx(vimem.predict(edit)["score"][0], abs=1e-3)

    (tmp_path / "cuts.csv").write_text("start\n0:05.5\n")
    vimem.predict(edit, shots=tmp_path / "own.json", cuts=tmp_path / "cuts.csv")
    assert pd.read_json(tmp_path / "own.json")["end_s"].tolist() == [5.5, 15]
    for options, message in [({"cuts": tmp_path / "cuts.csv"}, "need --shots"), ({"shots": "a.fcpxml"}, r"\.otio")]:
        with pytest.raises(vimem.VimemError, match=message):
            vimem.predict(edit, **options)


def test_one_command_gives_a_report_a_timeline_and_files_of_the_best_shots(command, edit, clips, tmp_path):
    otio = pytest.importorskip("opentimelineio")
    options = ("--top", 2, "--shots", "best.otio", "--export", "best", "--report", "page.html")
    done = command("vimem.predict", edit, clips / "rocket.mp4", *options, cwd=tmp_path)
    best = vimem.load_model().predict(edit).top(2).sort_index()
    timeline = otio.adapters.read_from_file(str(tmp_path / "best.otio"))
    assert [clip.source_range.start_time.to_seconds() for clip in timeline.find_clips()] == best["start_s"].tolist()
    names = [f"ad-shot-{number + 1:03}{suffix}" for number in best.index for suffix in (".mp4", ".png")]
    assert sorted(path.name for path in (tmp_path / "best").iterdir()) == names
    assert "the best of 4 shots" in done.stderr and "weakest" in done.stderr


def test_the_top_of_a_folder_of_clips_is_its_best_clips(command, clips, tmp_path):
    printed = command("vimem.predict", clips, "--top", 2, "--output", tmp_path / "all.csv").stdout
    ranked = list(pd.read_csv(tmp_path / "all.csv").sort_values("score", ascending=False)["file"])
    assert [printed.count(file) for file in ranked] == [1, 1, 0, 1] and f"weakest of 4 is {ranked[3]}" in printed


def test_every_shot_keeps_a_frame_and_they_shrink_as_they_grow_many(edit, monkeypatch):
    monkeypatch.setattr(explain, "MOST_FRAMES", 1)
    monkeypatch.setattr(explain, "FULL_SIZE_FRAMES", 1)
    result = vimem.load_model().predict(edit)
    assert result.times_s.tolist() == result.shots["best_frame_s"].tolist() and result.frames.shape == (4, 144, 184, 3)
    np.testing.assert_allclose(result.saliency.sum((1, 2)), 1, atol=1e-4)
