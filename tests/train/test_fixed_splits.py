"""Splits that the labels give. Test clips touch nothing, and their figures reach every output."""

import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vimem
from vimem.data.clips import read_csv, read_mediaeval
from vimem.evaluate.sweeps import settings_table

GP = "model.hidden=null"
SPLITS = ["train"] * 30 + ["val"] * 10 + ["test"] * 20


@pytest.mark.parametrize(("more", "trained"), [([], 30), (["refit=true"], 40), (["data.folds=2"], 40)])
def test_test_clips_leave_no_trace_in_the_model(pictures, quick, more, trained):
    labels = pictures(count=60, split=SPLITS)
    first = vimem.train(quick, GP, more)
    assert list(first.test_predictions["file"]) == list(labels["file"][40:]) and first.metrics["train_clips"] == trained
    assert list(first.predictions["file"]) == list(labels["file"][0 if "data.folds=2" in more else 30 : 40])
    scores = vimem.predict([f"set/{file}" for file in labels["file"][40:]], first.model)["score"]
    assert first.metrics["test_spearman"] == pytest.approx(
        scores.corr(labels["score"][40:].reset_index(drop=True), "spearman")
    )

    labels.loc[40:, "score"] = -labels["score"]
    labels.to_csv("set/scores.csv", index=False)
    second = vimem.train(quick, GP, more)
    np.testing.assert_equal(first.model.file.arrays, second.model.file.arrays)
    assert second.metrics["test_spearman"] == pytest.approx(-first.metrics["test_spearman"])


def test_another_data_set_is_a_test_set_and_its_copies_are_not_trained_on(pictures, quick):
    pictures(), pictures("other", 20, seed=1)
    shutil.copy("set/3.png", "other/0.png")
    run = vimem.train(quick, GP, "data.test=other", "data.folds=1", folder="run")
    assert run.metrics["left_out"] == {"3.png": "a copy of the test clip test/0.png"}
    assert (run.metrics["train_clips"], run.metrics["test_clips"]) == (39, 20) and run.metrics["test_spearman_low"] > 0
    page = Path("run/report.html").read_text()
    assert "Results on test clips" in page and f"{run.metrics['test_spearman']:.3f}" in page
    table = settings_table([Path("run")], "test_spearman").table
    assert table["short_term_test_spearman"][0] == run.metrics["test_spearman"]


@pytest.mark.parametrize(
    ("heading", "words"),
    [
        ("split", ("Training", " DEV", "test set")),
        ("Subset", ("train", "validation", "TEST")),
        ("split", ("", "val", "test")),
    ],
)
def test_a_split_column_as_people_write_it(pictures, heading, words):
    pictures(count=60, **{heading: np.repeat(words, [30, 10, 20])})
    assert list(read_csv(Path("set")).rows["split"]) == SPLITS


def test_a_column_that_only_might_be_a_split_is_none_unless_it_has_the_words(pictures):
    pictures(count=12, set=["kitchen", "test"] * 6)
    assert set(read_csv(Path("set")).rows["split"]) == {"train"}


@pytest.mark.parametrize(("word", "shown"), [("holdout", "holdout"), ("", "empty")])
def test_an_unclear_split_is_refused_by_its_line(pictures, word, shown):
    pictures(count=12, split=["train"] * 11 + [word])
    with pytest.raises(vimem.VimemError, match=f"line 13: the split is {shown}, and must be train, val or test"):
        read_csv(Path("set"))


def test_a_table_for_each_split_is_found_or_named(pictures, caplog):
    labels = pictures(count=60)
    Path("set/scores.csv").unlink()
    for name, split in {"train.csv": "train", "Validation labels.csv": "val", "testset.csv": "test"}.items():
        labels[np.array(SPLITS) == split].to_csv(f"set/{name}", index=False)
    named = {"val": Path("set/Validation labels.csv"), "test": Path("set/testset.csv")}
    for table in (read_csv(Path("set")), read_csv(Path("set/train.csv"), held_out=named)):
        assert list(table.rows["split"]) == SPLITS and table.left_out == {} and not caplog.text
    with pytest.raises(vimem.VimemError, match=r"set has a table for each split; name one, as in data\.test=set"):
        read_csv(Path("set/train.csv"), held_out={"test": Path("set")})
    with pytest.raises(vimem.VimemError, match=r"both .*train\.csv and .*train\.csv list 0\.png"):
        read_csv(Path("set/train.csv"), held_out={"test": Path("set/train.csv")})


@pytest.mark.parametrize("edition", ["memento", "2021"])
def test_the_public_sets_own_splits_are_found(tmp_path, edition):
    (tmp_path / "videos").mkdir()
    for number in range(20):
        (tmp_path / f"videos/{number}.mp4").touch()
    for split, numbers in {"train": range(12), "val": range(12, 20)}.items():
        if edition == "memento":
            rows = [{"filename": f"{n}.mp4", "mem_score": n / 20, "captions": [f"clip {n}"]} for n in numbers]
            (tmp_path / f"memento_{split}_data.json").write_text(json.dumps(rows))
        else:
            name, ids = split.replace("val", "dev"), pd.DataFrame({"video_id": numbers})
            ids.assign(scores_raw_short_term=ids["video_id"] / 20).to_csv(tmp_path / f"{name}_scores.csv", index=False)
            ids.assign(description=[f"clip {n}" for n in numbers]).to_csv(tmp_path / f"{name}_text.csv", index=False)
    table = read_mediaeval(tmp_path, "short_term")
    assert list(table.rows["split"]) == ["train"] * 12 + ["val"] * 8 and table.left_out == {}
    assert [(path.stem, captions) for path, captions in table.rows[["path", "captions"]].to_numpy()] == [
        (str(n), (f"clip {n}",)) for n in range(20)
    ]
