"""A run's promises: honest figures, repeatable results, and a model file that gives them again."""

import shutil

import numpy as np
import pandas as pd
import pytest

import vimem
from tests.clips import pan, write_clip
from vimem.errors import VimemError
from vimem.model.file import read_model_file

QUICK = ["color_histogram", "hog", "captions"]


def predictions(folder):
    return pd.read_csv(folder / "predictions.csv", index_col="file")


def weights(folder):
    return read_model_file(folder).arrays


def labelled(folder, demo, change=lambda table: table, count=60):
    """Overrides for a data=csv table of the demo's clips, scored by their colour."""
    planted = pd.read_csv(demo / "planted.csv")[:count]
    table = pd.DataFrame(
        {"file": [str(demo / "dev-set/sources" / name) for name in planted["file"]], "score": planted["visual"]}
    )
    folder.mkdir(exist_ok=True)
    change(table).to_csv(folder / "scores.csv", index=False)
    return "data=csv", f"data.root={folder}"


@pytest.mark.parametrize("column", ["score", "bare_score"])
def test_prediction_reproduces_the_runs_own(demo_run, short_demo, column):
    own = predictions(demo_run)
    captions = short_demo / "dev-set/dev-set_video-captions.txt" if column == "score" else None
    scored = vimem.predict([short_demo / "dev-set/sources" / file for file in own.index], demo_run, captions=captions)
    np.testing.assert_allclose(scored["score"], own[column], atol=1e-4)
    if captions:
        np.testing.assert_allclose(scored[["low", "high"]], own[["low", "high"]], atol=1e-4)


@pytest.mark.parametrize("experiment", ["model=default", "experiment=paper"])
def test_one_seed_gives_one_result(train, demo, experiment):
    runs = [train(experiment, f"seed={seed}", "trainer.max_epochs=5", only=QUICK)[1] for seed in (1, 1, 2)]
    pd.testing.assert_frame_equal(predictions(runs[0]), predictions(runs[1]), check_exact=True)
    assert set(predictions(runs[0]).index) != set(predictions(runs[2]).index)


def test_held_out_clips_leave_no_trace_in_the_model(train, demo, clips, tmp_path):
    first = train(*labelled(tmp_path / "a", demo), only=QUICK)[1]

    def other_held_out_clips(table):
        held_out = table["file"].isin(predictions(first).index)
        table.loc[held_out, "score"] += 5
        table.loc[held_out.idxmax(), "file"] = str(clips / "coffee.mp4")
        return table

    second = train(*labelled(tmp_path / "b", demo, other_held_out_clips), only=QUICK)[1]
    np.testing.assert_equal(weights(first), weights(second))


def test_cross_validation_holds_out_every_clip_once_and_groups_together(train, demo, tmp_path):
    settings = labelled(tmp_path, demo, lambda table: table.assign(group=table.index // 4))
    metrics, folder = train(*settings, "data.folds=3", "trainer.max_epochs=2", only=QUICK)
    folds = predictions(folder)["fold"].to_numpy().reshape(15, 4)
    assert (folds == folds[:, :1]).all() and set(folds.flat) == {0, 1, 2}
    assert (metrics["train_clips"], metrics["val_clips"]) == (60, 60)


def test_a_refit_changes_the_model_and_not_the_figures(train, demo, tmp_path):
    (plain, _), (refit, folder) = (
        train(*labelled(tmp_path, demo), "model.hidden=null", f"refit={on}", only=QUICK) for on in (False, True)
    )
    assert plain["val_mse"] == refit["val_mse"] and len(weights(folder)["net.kernel.centres"]) == 60


def test_another_scale_gives_the_same_model_on_that_scale(train, demo, tmp_path):
    runs = [
        train(
            *labelled(tmp_path, demo, lambda table, by=by: table.assign(score=by * (0.2 + table["score"] / 2))),
            only=QUICK,
        )[1]
        for by in (1, 100)
    ]
    scores = [vimem.predict(demo / "dev-set/sources/video100.webm", run)[["score", "low", "high"]] for run in runs]
    np.testing.assert_allclose(100 * scores[0], scores[1], atol=0.2)


def test_long_videos_and_stills_train_and_unreadable_clips_are_named(train, demo, photos, tmp_path):
    from PIL import Image

    def more(table):
        write_clip(tmp_path / "long.mp4", pan(photos["coffee"], 30) + pan(photos["rocket"], 33), rate=3)
        Image.fromarray(photos["chelsea"]).save(tmp_path / "still.png")
        (tmp_path / "broken.mp4").write_text("not a video")
        return pd.concat([table, pd.DataFrame({"file": ["long.mp4", "still.png", "broken.mp4"], "score": 0.5})])

    metrics, folder = train(*labelled(tmp_path, demo, more, 20), "data.folds=2", "trainer.max_epochs=2", only=QUICK)
    assert list(metrics["left_out"]) == ["broken.mp4"] and len(predictions(folder)) == 22
    assert len(weights(folder)["net.kernel.centres"]) == 24


def test_a_loss_that_turns_nan_stops_with_the_reason_and_no_model(train, tmp_path):
    with pytest.raises(VimemError, match=r"NaN.*learning rate"):
        train("experiment=paper", "model.optimiser.lr=1000", only=QUICK, folder=tmp_path)
    assert not (tmp_path / "model.safetensors").exists()


@pytest.fixture(scope="module")
def with_c3d(demo, tmp_path_factory):
    """The demo, with official C3D files that give its colour away."""
    root = shutil.copytree(demo, tmp_path_factory.mktemp("official") / "set")
    (root / "dev-set/features/C3D").mkdir(parents=True)
    rng = np.random.default_rng(0)
    for file, visual in pd.read_csv(demo / "planted.csv")[["file", "visual"]].to_numpy():
        text = " ".join(map(str, visual + rng.normal(0, 0.1, 101))) + " \n"
        (root / "dev-set/features/C3D" / file.replace("webm", "txt")).write_text(text)
    return root


def test_official_files_are_optional_beside_videos(train, with_c3d):
    folder = train(f"data.root={with_c3d}", only=["c3d", "hmp"])[1]
    own, sources = predictions(folder), with_c3d / "dev-set/sources"
    for column, features in {"score": with_c3d / "dev-set", "bare_score": None}.items():
        scored = vimem.predict(sources, folder, features=features).set_index("file").loc[own.index]
        np.testing.assert_allclose(scored["score"], own[column], atol=1e-4)
    assert not np.allclose(own["score"], own["bare_score"], atol=1e-3)


def test_a_copy_with_no_videos_trains_scores_through_its_files_and_submits(train, with_c3d, clips, command, tmp_path):
    root = shutil.copytree(with_c3d, tmp_path / "set", ignore=shutil.ignore_patterns("sources"))
    metrics, folder = train(f"data.root={root}", "task=long_term", f"features.captions.vectors={root}/vectors.txt")
    assert metrics["val_spearman"] > 0.3 and metrics["features"]["inception"].startswith("left out")
    with pytest.raises(VimemError, match="--features DIR"):
        vimem.predict(clips, folder)
    with pytest.raises(VimemError, match="no c3d file for any"):
        vimem.predict(clips, folder, features=root / "dev-set")
    own, captions = predictions(folder), root / "dev-set/dev-set_video-captions.txt"
    scored = vimem.predict(root / "dev-set", folder, features=root / "dev-set", captions=captions).set_index("file")
    np.testing.assert_allclose(scored["score"][own.index], own["score"], atol=1e-4)

    shutil.copytree(root / "dev-set/features", root / "test-set/features")
    shutil.copy(captions, root / "test-set/test-set_videos-captions.txt")
    submit = ("vimem.submit", root, "--model", folder, "--team", "lab", "--folder", tmp_path)
    assert "use_short_term=false" in command(*submit, "--required", status=2).stderr
    command(*submit, "--run", 2)
    run = pd.read_csv(tmp_path / "me19mem_lab_longterm_run2.csv", names=["score", "confidence"])
    np.testing.assert_allclose(run["score"], scored["score"][run.index], atol=1e-6)
    assert len(run) == 160 and run["confidence"].between(0, 1).all()
