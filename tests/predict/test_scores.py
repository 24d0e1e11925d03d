"""The shipped models' scores: right, and unmoved by what should not matter."""

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import vimem
from tests.clips import pan, write_clip
from vimem.model.metrics import spearman


def resized(frames, size):
    return [np.asarray(Image.fromarray(frame).resize(size)) for frame in frames]


def faded(frames):
    return [(frame * min(1, number / 4)).astype(np.uint8) for number, frame in enumerate(frames)]  # over one second


CHANGES = {  # frames at 4 a second -> frames, their rate and the encoder's quality
    "re-encoded": lambda frames: (frames, 4, 28),
    "smaller": lambda frames: (resized(frames, (276, 216)), 4, 20),
    "larger": lambda frames: (resized(frames, (920, 720)), 4, 20),
    "another rate": lambda frames: (frames[::2], 2, 20),
    "letterbox": lambda frames: ([np.pad(frame, ((48, 48), (0, 0), (0, 0))) for frame in frames], 4, 20),
    "pillarbox": lambda frames: ([np.pad(frame, ((0, 0), (72, 72), (0, 0))) for frame in frames], 4, 20),
    "fade": lambda frames: (faded(frames), 4, 20),
    "blank frames": lambda frames: ([*frames[:9], *np.full_like(frames[:2], 255), *frames[11:]], 4, 20),
}


def test_a_clip_scores_as_its_photograph_however_it_is_packaged(photos, tmp_path):
    for name in ("astronaut", "coffee"):
        frames = pan(photos[name], 28)
        (tmp_path / name).mkdir()
        Image.fromarray(photos[name]).save(tmp_path / name / "photograph.png")
        write_clip(tmp_path / name / "clip.mp4", frames, rate=4)
        for change, apply in CHANGES.items():
            write_clip(tmp_path / name / f"{change}.mp4", *apply(frames))
    table = vimem.predict(tmp_path)
    scores = table["score"].set_axis(pd.MultiIndex.from_tuples(table["file"].str.split("/").map(tuple))).unstack(0)
    assert scores.shape == (10, 2) and (scores - scores.loc["clip.mp4"]).abs().to_numpy().max() < 0.02


def test_neither_precision_nor_company_moves_a_score(clips, photos, tmp_path, monkeypatch):
    for name, photo in photos.items():
        Image.fromarray(photo).save(tmp_path / f"{name}.png")
    together = vimem.predict([clips, tmp_path])["score"]
    monkeypatch.setenv("VIMEM_FLOAT32", "1")
    paths = [*sorted(clips.iterdir()), *sorted(tmp_path.iterdir())]
    alone = [vimem.predict(path)["score"][0] for path in paths]
    np.testing.assert_allclose(sorted(together), sorted(alone), atol=0.005)


@pytest.mark.parametrize("model", ["default", "accurate"])
def test_the_shipped_files_give_their_training_labels_back(open_data, model):
    """A check of the whole path from file to score, and no measure of accuracy: the heads have seen these."""
    labels = pd.read_csv(open_data / "memcat/scores.csv")[: 24 if model == "default" else 12]
    table = vimem.predict([open_data / "memcat/images" / file for file in labels["file"]], model)
    assert spearman(labels["score"], table["score"]) > 0.8 and (table["score"] - labels["score"]).abs().mean() < 0.06
    assert ((table["low"] < table["score"]) & (table["score"] < table["high"])).all()


def test_every_real_video_that_shows_a_picture_is_scored(open_data):
    table = vimem.predict(open_data / "videos").set_index("file")
    failed, patterns = table.index[table["error"] != ""], table.index[table["error"].str.contains("test pattern")]
    assert list(patterns) == ["av1.mkv", "edit_list.mp4", "hevc_10bit.mp4"]  # which show FFmpeg's
    assert list(failed.drop(patterns)) == ["audio_only.mp4", "black.mp4", "tiny.mp4"]  # the last is one pixel
    assert table["score"][failed].isna().all() and table["score"].drop(failed).between(0.4, 1).all()
