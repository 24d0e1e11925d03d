"""Figures that do not mislead: with duplicates, with a head's own pictures, and with few or shuffled labels."""

import json
import logging
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from PIL import Image

from scripts import check_intervals, make_clips
from vimem.errors import VimemError
from vimem.extraction import cached
from vimem.model.inputs import Inputs
from vimem.model.metrics import measure
from vimem.model.ridge import fit_ridge
from vimem.train import features

CHEAP = ("data.folds=null", "model.hidden=null")


def textures(count):
    """Generated pictures, each of which has colours of its own."""
    rng = np.random.default_rng(0)
    cells = rng.integers(128, size=(count, 12, 16, 3)) + rng.integers(128, size=(count, 1, 1, 3))
    return [Image.fromarray(pixels.astype(np.uint8)).resize((128, 96)) for pixels in cells]


def data_set(folder, files, **columns):
    """Overrides for these files, with random labels."""
    scores = np.random.default_rng(0).random(len(files))
    pd.DataFrame({"file": files, "score": scores} | columns).to_csv(folder / "scores.csv", index=False)
    return "data=csv", f"data.root={folder}", *CHEAP


def saved(pictures, folder, prefix=""):
    for number, picture in enumerate(pictures):
        picture.save(folder / f"{prefix}{number}.jpg")
    return [f"{prefix}{number}.jpg" for number in range(len(pictures))]


def test_shuffled_labels_with_duplicates_and_groups_have_zero_in_95_percent_of_intervals(tmp_path):
    data = check_intervals.load(textures(90), tmp_path)
    assert len(data.duplicate_sets()) == 45 and len(set(data.groups)) == 30 and len(data.splits) == 5
    colours = data.loaded.inputs.values["color_histogram"][:, :192:4]
    points, runs = Inputs({"colours": (colours - colours.mean(0)) / colours.std()}, {}), []
    for labels in check_intervals.shuffles(data, 300):
        scores, folds, targets = np.zeros(len(labels)), np.zeros(len(labels)), torch.tensor(labels).float()
        for fold, (training, held_out) in enumerate(data.splits):
            scores[held_out] = fit_ridge(points[training], targets[training]).predict(points[held_out])
            folds[held_out] = fold
        runs.append(measure(labels, scores, data.groups, folds=folds))
    runs = pd.DataFrame(runs)
    assert abs(runs["spearman"].mean()) < 0.03
    for name in ("spearman", "pearson"):
        assert 0.92 <= ((runs[f"{name}_low"] <= 0) & (runs[f"{name}_high"] >= 0)).mean() <= 0.985


@pytest.mark.parametrize("grouped", [True, False])
def test_copies_with_random_labels_are_not_learnt_by_heart(train, tmp_path, caplog, grouped):
    caplog.set_level(logging.INFO, "vimem")
    pictures = textures(40)
    files = saved(pictures, tmp_path) + saved([picture.reduce(2) for picture in pictures], tmp_path, "small")
    settings = data_set(tmp_path, files, score=np.tile(np.random.default_rng(0).random(40), 2))
    metrics, folder = train(*settings, f"data.grouped={grouped}", only=["color_histogram"])
    assert metrics["val_spearman_low"] < 0 < metrics["val_spearman_high"]
    assert len(metrics["duplicates"]) == 40 and "80 clips in 40 sets" in caplog.text
    predictions = pd.read_csv(folder / "predictions.csv").set_index("file").loc[files, ["group", "fold"]].to_numpy()
    np.testing.assert_array_equal(predictions[:40], predictions[40:])
    assert "not shown to rank clips better than chance" in (folder / "report.html").read_text()


def test_without_videos_identical_official_files_are_duplicates_and_there_is_no_bare_figure(train, demo, tmp_path):
    shutil.copytree(demo / "dev-set/ground-truth", tmp_path / "dev-set/ground-truth")
    (tmp_path / "dev-set/features/C3D").mkdir(parents=True)
    for number in range(30):
        values = np.random.default_rng(number % 29).random(101)
        (tmp_path / f"dev-set/features/C3D/video{number + 1}.txt").write_text(" ".join(map(str, values)))
    metrics, folder = train(f"data.root={tmp_path}", *CHEAP, only=["c3d"])
    assert metrics["duplicates"] == [["video1.webm", "video30.webm"]]
    assert "val_bare_spearman" not in metrics and "video alone" not in (folder / "report.html").read_text()


@pytest.mark.parametrize(("clips", "groups", "lacking"), [(10, 10, "20 held-out clips"), (24, 3, "10 independent")])
def test_too_little_data_gets_a_model_of_all_labels_and_no_interval(train, tmp_path, clips, groups, lacking):
    settings = data_set(tmp_path, saved(textures(clips), tmp_path), group=np.arange(clips) % groups)
    folder = train(*settings[:-1], "trainer.max_epochs=1", "logger=[]", only=["color_histogram"])[1]
    metrics = json.loads((folder / "metrics.json").read_text())
    assert metrics["train_clips"] == metrics["val_clips"] == clips and lacking in metrics["no_interval"]
    folds = pd.DataFrame(metrics["folds"])
    assert metrics["val_spearman"] == pytest.approx(np.average(folds["val_spearman"], weights=folds["val_clips"] - 1))
    assert metrics["val_spearman_low"] is metrics["contributions_high"]["color_histogram"] is None
    assert "too little data to tell" in (folder / "report.html").read_text()


@pytest.mark.parametrize("model", ["model=default", "model=paper"])
def test_the_fewest_clips_in_uneven_groups_get_prediction_intervals_of_some_width(train, tmp_path, model):
    settings = data_set(tmp_path, saved(textures(10), tmp_path), group=[0] * 6 + [1, 1, 2, 3])
    folder = train(*settings[:-1], model, "trainer.max_epochs=1", "logger=[]", only=["color_histogram"])[1]
    predictions = pd.read_csv(folder / "predictions.csv")
    assert len(predictions) == 10 and (predictions["high"] - predictions["low"]).min() > 0.1


def test_a_head_is_left_out_where_some_clips_are_its_own_pictures(train, open_data, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(make_clips, "LENGTH_S", 1 / 12)
    others = [str(path) for path in sorted((open_data / "osie/images").iterdir())[:10]]
    known = sorted((open_data / "memcat/images").iterdir())[::300]
    clips = [make_clips.write_clip(n, photo, folder=tmp_path, size=None, codec="vp8") for n, photo in enumerate(known)]
    names = ["frame_memorability", "color_histogram"]

    metrics, folder = train(*data_set(tmp_path, others + clips), only=names)
    assert metrics["seen_by_head"] == clips and list(metrics["contributions"]) == ["color_histogram"]
    for text in (caplog.text, metrics["features"]["frame_memorability"], (folder / "report.html").read_text()):
        assert "left out: its head was fitted on the pictures of 3 of these clips" in text
    with pytest.raises(VimemError, match=r"no feature is left.*its head was fitted"):
        train(*data_set(tmp_path, others + clips), only=names[:1])
    assert "frame_memorability" in train(*data_set(tmp_path, others), only=names)[0]["contributions"]


def test_shared_files_show_notes_and_no_folders(train, demo, tmp_path, caplog, monkeypatch):
    def with_a_note(*arguments, **options):
        for position, outcome in cached.extract(*arguments, **options):
            yield position, replace(outcome, note="cut short") if position == 3 else outcome

    monkeypatch.setattr(features, "extract", with_a_note)
    caplog.set_level(logging.INFO, "vimem")
    (tmp_path / "broken.mp4").write_text("not a video")
    files = [str(tmp_path / name) for name in (*saved(textures(12), tmp_path), "broken.mp4")]
    settings = data_set(tmp_path, files, caption=[f"dog {number}" for number in range(13)])
    vectors = f"features.captions.vectors={demo}/vectors.txt"
    metrics, folder = train(*settings, vectors, only=["color_histogram", "captions"])
    assert metrics["notes"] == {"3.jpg": "cut short"} and "3.jpg: cut short" in caplog.text
    for name in ("metrics.json", "report.html"):
        text = (folder / name).read_text()
        assert all(part in text for part in ("cut short", "broken.mp4", "vectors.txt"))
        assert str(tmp_path.parent) not in text
