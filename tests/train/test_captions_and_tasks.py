"""Models of captions alone, and of both tasks."""

import io
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import vimem
from vimem.backbones import word_vectors
from vimem.evaluate.predictions import evaluate
from vimem.evaluate.sweeps import settings_table
from vimem.submit import submit


def test_peoples_scores_are_learnt_from_captions_with_honest_intervals(open_data, tmp_path, command):
    table = pd.read_csv(open_data / "bold_moments/scores.csv")[["file", "score", "caption_1"]][:400]
    table.to_csv(tmp_path / "scores.csv", index=False)
    run = vimem.train(
        "data=csv", f"data.root={tmp_path}", "~features.captions", "model.hidden=null", folder=tmp_path / "run"
    )
    assert run.metrics["val_spearman"] > 0.35 and 0.86 < run.metrics["val_coverage"] < 0.94
    assert run.model.about["close_gap"] < 2 * table["score"].std()

    (tmp_path / "ideas.csv").write_text(
        "Shot;Caption\nopening;A man juggles burning torches\ngap;\nend;Clouds drift over a hill\n"
    )
    done = command("vimem.predict", "--captions", tmp_path / "ideas.csv", "--model", run.folder, status=1)
    scores = pd.read_csv(io.StringIO(done.stdout), index_col="file")
    assert scores["score"]["opening"] > scores["score"]["end"] and "has none" in scores["error"]["gap"]
    (tmp_path / "ideas.csv").write_text("caption\nA man juggles burning torches\n")
    for captions, name in ((tmp_path / "ideas.csv", "line 2"), ({"a": "A-man-juggles-burning-torches"}, "a")):
        [[file, score]] = vimem.predict(captions=captions, model=run.model)[["file", "score"]].to_numpy()
        assert (file, score) == (name, pytest.approx(scores["score"]["opening"], abs=2e-3))
    with pytest.raises(vimem.VimemError, match="looks at the video"):
        vimem.predict(captions=tmp_path / "ideas.csv")


def test_a_table_with_nothing_to_learn_from_says_that_its_clips_are_missing(pictures, quick):
    pictures().to_csv("labels.csv", index=False)
    Path("set").rename(".hidden")
    with pytest.raises(vimem.VimemError, match=r"labels\.csv: found none of the clips that it names \(0\.png"):
        vimem.train(quick, "data.root=labels.csv")


def test_words_that_only_held_out_clips_use_are_not_in_the_vocabulary(pictures, quick, monkeypatch):
    monkeypatch.setattr(word_vectors, "COMMON_WORDS", 1)
    pictures(caption=[f"the w{number}" for number in range(40)])
    Path("vectors.txt").write_text("the 1 1\n" + "".join(f"w{number} {number} 1\n" for number in range(40)))
    run = vimem.train(quick, "+features.captions.vectors=vectors.txt", "model.hidden=null", "data.folds=1")
    held_out = {int(Path(file).stem) for file in run.predictions["file"]}
    assert set(run.model.bundle.vocabulary.words) == {"the", *(f"w{n}" for n in range(40) if n not in held_out)}


def test_one_model_gives_both_tasks_everywhere(pictures, quick):
    labels = pictures(count=60)
    labels.assign(long_term=100 * (1 - labels["score"]) ** 2).to_csv("set/scores.csv", index=False)
    settings = [*quick, "data.folds=1", "trainer.max_epochs=3"]
    run, alone = vimem.train(settings, task="both", folder="run"), vimem.train(settings)
    assert (
        run.metrics["val_spearman"] > alone.metrics["val_spearman"] - 0.02
        and run.metrics["long_term"]["val_spearman"] > 0.8
    )

    scored = vimem.predict([f"set/{file}" for file in run.predictions["file"]], run.model, report="page.html")
    for column in ("score", "high", "long_term_score", "long_term_low"):
        np.testing.assert_allclose(scored[column], run.predictions[column], rtol=1e-3, atol=1e-4)
    assert "Long-term score" in Path("page.html").read_text() and "(long-term)" in Path("run/report.html").read_text()
    assert settings_table([Path("run")]).table["long_term_spearman"][0] == run.metrics["long_term"]["val_spearman"]
    labels.assign(score=(1 - labels["score"]) ** 2).to_csv("long.csv", index=False)
    measured = evaluate([Path("run/predictions.csv")], Path("long.csv"), "long_term").table["value"][0]
    assert measured == pytest.approx(run.metrics["long_term"]["val_spearman"])

    Path("test-set").mkdir()
    Path("set/0.png").rename("test-set/video1.webm")
    short, long = (
        pd.read_csv(path, header=None)[1][0]
        for path in submit(Path("test-set"), "run", "lab", 1, False, 2019, Path(), None)
    )
    assert long == pytest.approx(100 * (1 - short) ** 2, abs=15)
