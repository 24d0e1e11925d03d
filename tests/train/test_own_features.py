"""A user's arrays and plugins, from training to prediction."""

import importlib
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vimem
from vimem.features.base import PLUGINS

GP = ("model.hidden=null", "data.folds=1", "data.val_fraction=0.3")
PLUGIN = """
from dataclasses import dataclass
from vimem import Feature, Sampling
from channel_of_red import CHANNEL

@dataclass
class Red(Feature):
    name, samplings = "red", (Sampling((0.5,), (8, 8)),)
    gain: float = 1.0

    def __call__(self, batch):
        return self.gain * batch.pixels(self.samplings[0]).numpy()[..., CHANNEL].mean((1, 2, 3))
"""


def table_only(count=60):
    labels = pd.DataFrame(
        {"file": [f"clip {n}.mp4" for n in range(count)], "score": np.random.default_rng(0).random(count)}
    )
    Path("set").mkdir()
    labels.to_csv("set/scores.csv", index=False)
    return labels


def test_arrays_are_optional_beside_videos_and_give_the_runs_scores_again(pictures, quick, caplog):
    labels = pictures(score=np.random.default_rng(1).random(40))
    np.savez("mine.npz", **{file.removesuffix(".png"): [score, 1] for file, score in labels.to_numpy()})
    run = vimem.train(quick, GP, "+features.mine.file=mine.npz")
    assert run.metrics["val_spearman"] > 0.95 > 0.6 > run.metrics["val_bare_spearman"]
    for column, features in {"score": "mine.npz", "bare_score": None}.items():
        scores = vimem.predict("set", run.model, features=features).set_index("file")["score"]
        np.testing.assert_allclose(scores[run.predictions["file"]], run.predictions[column], atol=1e-4)
    assert caplog.text.count("--features mine=FILE") == 1

    np.savez("wrong.npz", **{"0.png": [1, 2, 3], "1.png": [np.nan, 1], "2.png": [0.5, 1]})
    errors = vimem.predict([f"set/{n}.png" for n in range(4)], run.model, features={"mine": "wrong.npz"})["error"]
    assert "has 3 numbers, not 2" in errors[0] and "not finite" in errors[1] and list(errors[2:]) == ["", ""]


@pytest.mark.parametrize("model", ["model.hidden=null", "model.kernel=false"])
def test_arrays_per_frame_are_read_in_their_order(pictures, quick, model):
    labels, rng = table_only(150), np.random.default_rng(0)
    Path("frames").mkdir()
    for file, score in labels.to_numpy():  # the label is in the first shot, and a distractor in the second
        shots = np.repeat([[score], [rng.random()]], rng.integers(5, 20), 0)
        np.save(f"frames/{file}.npy", shots * [1, -1, 2] + rng.normal(0, 0.02, (len(shots), 3)))
    run = vimem.train(
        quick, model, "data.folds=1", "+features.mine.file=frames", "model.batch_size=16" if "kernel" in model else []
    )
    assert run.metrics["val_spearman"] > 0.93
    if "kernel" in model:
        assert (
            sum(run.metrics["temporal_attention"]["mine"][:5]) > 0.85
            and "Temporal attention" in (run.folder / "report.html").read_text()
        )
    scores = vimem.predict(model=run.model, features="frames").set_index("file")["score"]
    np.testing.assert_allclose(scores[run.predictions["file"]], run.predictions["score"], atol=1e-4)
    with pytest.raises(vimem.VimemError, match="--features mine=FILE"):
        vimem.predict(model=run.model)


@pytest.mark.parametrize(
    ("name", "arrays", "message"),
    [
        ("mine", {"names": ["a"], "features": np.ones((60, 3))}, "no array in mine.npz is named for a clip"),
        ("mine", {"clip 0": np.ones(3), "clip 1": np.ones(4)}, "clip 1 has 4 numbers and clip 0 has 3"),
        ("mine", {"clip 0": np.array([{}], object)}, "clip 0 of mine.npz cannot be used"),
        ("hog", {"clip 0": np.ones(3)}, "needs another name"),
        ("keys", {"clip 0": np.ones(3)}, "needs another name"),
    ],
)
def test_bad_arrays_are_named_with_the_cause(pictures, quick, name, arrays, message):
    table_only()
    np.savez("mine.npz", **arrays)
    with pytest.raises(vimem.VimemError, match=message):
        vimem.train(quick, f"+features.{name}.file=mine.npz")
    assert not Path("outputs").exists()


def test_a_plugin_is_needed_again_and_its_edits_never_get_old_values(pictures, quick, caplog, monkeypatch):
    pictures()
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    Path("code").mkdir()
    Path("code/red_feature.py").write_text(PLUGIN)
    Path("code/channel_of_red.py").write_text("CHANNEL = 0")
    with pytest.raises(vimem.VimemError, match=r"plugins=\[FILE.py\]"):
        vimem.train(quick, "+features.red.gain=2")
    run = vimem.train(quick, GP, "~features.color_histogram", "+features.red.gain=2", plugins=["code/red_feature.py"])
    assert run.metrics["val_spearman"] > 0.95
    first = vimem.predict("set", run.folder)["score"]
    assert run.model.predict("set/0.png").score == pytest.approx(first[0], abs=1e-5)

    del PLUGINS["red"], sys.modules["red_feature"]
    with pytest.raises(vimem.VimemError, match=r"class 'Red' of the module 'red_feature'.*--plugin"):
        vimem.predict("set", run.folder)
    assert "red_feature" not in sys.modules
    Path("code/channel_of_red.py").write_text("CHANNEL = 1")
    importlib.reload(sys.modules["channel_of_red"])
    edited = vimem.predict("set", run.folder, plugins="code/red_feature.py")["score"]
    assert edited.std() < first.std() / 2 and "has changed since" in caplog.text


def test_a_class_that_is_in_no_file_is_computed_afresh(pictures):
    pictures(count=2)
    cell = {"__name__": "notebook", "CHANNEL": 0}
    exec(PLUGIN.replace("from channel_of_red import CHANNEL", "").replace("@dataclass", ""), cell)
    red = vimem.extract("set", "red")["red"]
    cell["CHANNEL"] = 1
    assert red.shape == (2, 1) and (vimem.extract("set", cell["Red"]()).data != red).all()


def test_extraction_gives_rows_in_order_and_names_what_it_cannot_read(pictures, photos):
    pictures(count=3)
    found = vimem.extract(["set/2.png", "set/scores.csv", photos["coffee"], "set/0.png"], ["hog", "color_histogram"])
    assert found.files == ["set/2.png", "frames[2]", "set/0.png"] and list(found.errors) == ["set/scores.csv"]
    assert np.asarray(found).shape == (3, 7128 + 576)
    np.testing.assert_array_equal(found["hog"][2], vimem.extract("set", "hog")["hog"][0])
    with pytest.raises(vimem.VimemError, match=r"did you mean features\.hog"):
        vimem.extract("set", "hogs")


def test_a_plain_classs_arguments_are_its_settings(pictures):
    class Level(vimem.Feature):
        name = "level"

        def __init__(self, level, unused=0):
            self.level = level

        def __call__(self, batch):
            return np.full(len(batch.windows), self.level)

    pictures(count=1)
    chosen = [Level(1), Level(2), {"level": {"level": 3}}]
    assert [vimem.extract("set", feature).data.item() for feature in chosen] == [1, 2, 3]
