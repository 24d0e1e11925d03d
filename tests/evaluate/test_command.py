import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from vimem.data.layout import GENERATED_MARKER
from vimem.evaluate.__main__ import main
from vimem.report.run_file import write_run_file
from vimem.report.table import write_table

rng = np.random.default_rng(0)
NAMES = ["=odd.webm", *(f"video{number}.webm" for number in range(59))]
SHORT, LONG, NOISE = rng.random((3, 60))
PREDICTIONS = pd.DataFrame({"file": NAMES, "score": SHORT + NOISE / 2, "error": ""})


@pytest.fixture
def evaluate(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("set/ground-truth").mkdir(parents=True)
    labels = pd.DataFrame({"video": NAMES, "short-term_memorability": SHORT, "long-term_memorability": LONG})
    labels.to_csv("set/ground-truth/truth.csv", index=False)
    write_table(PREDICTIONS, Path("a.csv"))

    def run(command, status=0):
        monkeypatch.setattr(sys, "argv", ["evaluate", *command.split()])
        try:
            main()
        except SystemExit as stop:
            assert stop.code == status
        else:
            assert status == 0
        return "".join(capsys.readouterr())

    return run


def result():
    return pd.read_csv("out.csv", index_col=0)


def write_run(folder, spearman, overrides=(), task="short_term", seed=0, **more):
    Path(folder, ".hydra").mkdir(parents=True)
    metrics = {"val_spearman": spearman, "val_pearson": 0.5, "val_mse": 0.005, "task": task, "seed": seed}
    overrides = ["data.root=/data", f"seed={seed}", *overrides, f"task={task}"]
    Path(folder, "metrics.json").write_text(json.dumps({**metrics, "generated": False, "overrides": overrides, **more}))


@pytest.mark.parametrize("name", ["p.csv", "p.json", "p.parquet"])
def test_score_leaves_out_and_names_what_it_cannot_pair(evaluate, name):
    failed = PREDICTIONS.assign(score=PREDICTIONS["score"].mask(PREDICTIONS.index == 59))
    write_table(failed.replace("video57.webm", "other.webm")[::-1], Path(name))
    output = evaluate(f"score {name} set --output out.csv")
    expected = spearmanr(SHORT[:58], PREDICTIONS["score"][:58]).statistic
    assert result()["value"]["spearman"] == pytest.approx(expected)
    for text in (f"{expected:.4f}", "58 clips", "left out: video58.webm", "out: other.webm", "out: video57.webm"):
        assert text in output


def test_the_task_comes_from_the_option_or_the_run(evaluate):
    write_run("run", 0.5, task="long_term")
    write_table(PREDICTIONS.assign(score=LONG), Path("run/predictions.csv"))
    write_run_file(PREDICTIONS.assign(score=LONG, confidence=1), Path("me19mem_lab_longterm_run1.csv"))
    for name in ("run/predictions.csv", "me19mem_lab_longterm_run1.csv"):
        evaluate(f"{name} set/ground-truth/truth.csv --output out.csv")
        assert result()["value"]["spearman"] == pytest.approx(1)
        evaluate(f"{name} set --task short_term --output out.csv")
        assert result()["value"]["spearman"] == pytest.approx(spearmanr(SHORT, LONG).statistic)


def test_compare_uses_the_shared_clips(evaluate):
    write_table(PREDICTIONS.assign(score=NOISE)[10:], Path("b.csv"))
    assert "50 clips" in evaluate("a.csv b.csv set --output out.csv")
    row = result().loc["spearman"]
    assert row["A"] == pytest.approx(spearmanr(SHORT[10:], PREDICTIONS["score"][10:]).statistic)
    assert row["low"] < row["difference"] == pytest.approx(row["A"] - row["B"])
    assert row["p"] < 0.01


def test_generated_labels_are_marked(evaluate):
    Path("set", GENERATED_MARKER).touch()
    assert "say nothing about people" in evaluate("score a.csv set --output out.csv")
    assert set(result()["data"]) == {"generated"}


def test_a_sweep_becomes_one_row_for_each_setting(evaluate):
    write_run("sweep/0", 0.4, ["b=1", "a=1"])
    write_run("sweep/1", 0.6, ["a=1", "b=1"], seed=1)
    write_run("sweep/2", 0.2, ["a=1", "b=1"], task="long_term")
    write_run("sweep/3", 0.3)
    write_run("other/0", 0.9, generated=True)
    Path("sweep/4/.hydra").mkdir(parents=True)
    output = evaluate("sweep other sweep/0 --output out.csv")
    assert list(result().index) == ["a=1 b=1", "default", "default"]
    row = result().iloc[0]
    assert list(row[["short_term_runs", "short_term_spearman", "long_term_spearman"]]) == [2, 0.5, 0.2]
    assert row["short_term_spearman_sd"] == pytest.approx(np.std([0.4, 0.6], ddof=1))
    assert list(result()["data"].fillna("")) == ["", "", "generated"]
    for text in ("0.500 ± 0.141", "unfinished (1): sweep/4", "Every run has data.root=/data", "nothing about people"):
        assert text in output


def test_a_repeated_seed_counts_once(evaluate):
    write_run("sweep/0", 0.4)
    write_run("sweep/1", 0.6)
    assert "used in its place" in evaluate("table sweep --output out.csv")
    assert list(result().iloc[0][["short_term_runs", "short_term_spearman"]]) == [1, 0.6]


def test_markdown_and_latex_are_escaped(evaluate):
    write_run("sweep/0", 0.4, ["~a_b=50%|<c>&\\"])
    write_run("sweep/1", 0.6, ["~a_b=50%|<c>&\\"], seed=1)
    evaluate("table sweep --output out.md")
    evaluate("table sweep --output out.tex")
    assert r"\~a\_b=50%\|\<c\>\&\\ | 2 | 0.500 ± 0.141 |" in Path("out.md").read_text()
    latex = (
        r"\textasciitilde{}a\_b=50\%\textbar{}\textless{}c\textgreater{}\&\textbackslash{} & 2 & 0.500 $\pm$ 0.141 &"
    )
    assert latex in Path("out.tex").read_text()


def test_contributions_are_ranked(evaluate):
    write_run("sweep/0", 0.5, contributions={"hog": 0.0, "saliency": 0.1})
    write_run("sweep/1", 0.5, seed=1, contributions={"hog": -0.02, "saliency": 0.3})
    evaluate("contributions sweep --output out.csv")
    assert list(result()["feature"]) == ["saliency", "hog"]
    assert list(result()["short_term_contribution"]) == pytest.approx([0.2, -0.01])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score nowhere.csv set", "cannot read nowhere.csv"),
        ("score a.csv nowhere", "cannot read nowhere"),
        ("score other.csv set", "other.csv: no column names the clips"),
        ("score twice.csv set", "line 2: video1.webm is a duplicate"),
        ("score few.csv set", "share 2 scored clips"),
        ("score a.csv set --output a.csv", "is one of the inputs"),
        ("score a.csv set --output out.pdf", "must end in"),
        ("table set", "no metrics.json in set"),
        ("table damaged", "damaged/metrics.json is not the metrics file"),
        ("contributions run", "no run in run measured"),
    ],
)
def test_a_mistake_gets_one_message(evaluate, command, message):
    write_run("run", 0.5)
    write_run("damaged", "high")
    Path("other.csv").write_text("other.webm,0.5,1\n")
    Path("twice.csv").write_text("video1.webm,0.5,1\n" * 2)
    Path("few.csv").write_text("video1.webm,0.5,1\nvideo2.webm,0.6,1\n")
    assert message in evaluate(command, status=2)


@pytest.mark.parametrize(("words", "heavy"), [(["--help"], ["pandas"]), (["a.csv", "set"], ["torch", "hydra"])])
def test_the_real_command_imports_only_what_it_needs(evaluate, words, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "vimem.evaluate", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "spearman" in done.stdout.lower()
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & set(heavy)
