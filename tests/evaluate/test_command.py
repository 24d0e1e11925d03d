import json
import re
import shutil
import subprocess
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.stats import spearmanr

from vimem.data.clips import read_mediaeval
from vimem.data.layout import GENERATED_MARKER
from vimem.data.splits import group_labels
from vimem.evaluate.__main__ import main
from vimem.evaluate.paper import model_name
from vimem.model.metrics import measure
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
    output = evaluate("a.csv b.csv set --output out.csv")
    assert "50 clips" in output and "<0.0001" in output
    row = result().loc["spearman"]
    assert row["A"] == pytest.approx(spearmanr(SHORT[10:], PREDICTIONS["score"][10:]).statistic)
    assert row["low"] < row["difference"] == pytest.approx(row["A"] - row["B"])
    assert row["p"] < 0.01


def test_the_groups_are_those_of_training(evaluate):
    captions = [f"shoot-{number // 5}" for number in range(60)]
    pd.DataFrame({"file": NAMES, "caption": captions}).to_csv(
        "set/set_video-captions.txt", sep="\t", header=False, index=False
    )
    expected = measure(SHORT, PREDICTIONS["score"], group_labels(read_mediaeval(Path("set"), "short_term").rows, True))
    for labels in ("set", ".", "set/ground-truth/truth.csv"):
        assert "60 clips in 12 groups" in evaluate(f"score a.csv {labels} --output out.csv")
        assert result()["low"]["spearman"] == pytest.approx(expected["spearman_low"])

    # A run's own groups, of duplicates for one, join those of the labels.
    write_table(PREDICTIONS.assign(group=[*range(59), 0]), Path("b.csv"))
    assert "in 11 groups" in evaluate("score b.csv set")
    assert "in 11 groups" in evaluate("compare a.csv b.csv set")
    Path("few.txt").write_text("".join(f"{name}\tshoot-{number % 3}\n" for number, name in enumerate(NAMES)))
    assert "There is no interval" in evaluate("compare a.csv b.csv set --captions few.txt --output out.csv")
    assert result()[["low", "high", "p"]].isna().all(axis=None)


def test_cross_validated_predictions_are_measured_within_their_folds(evaluate):
    folds = np.arange(60) % 3
    write_table(PREDICTIONS.assign(score=SHORT + 10 * folds, fold=folds), Path("b.csv"))
    assert "within 3 folds" in evaluate("score b.csv set --output out.csv")
    assert result()["value"]["spearman"] == pytest.approx(1)
    write_table(PREDICTIONS.assign(score=SHORT - 10 * (np.arange(60) % 2), fold=np.arange(60) % 2), Path("c.csv"))
    assert "within 6 sets of clips" in evaluate("compare b.csv c.csv set --output out.csv")
    assert list(result().loc["spearman", ["A", "B", "difference"]]) == pytest.approx([1, 1, 0])


def test_row_numbers_and_totals_are_not_taken_for_clips(evaluate):
    for name, order in {"labels.csv": rng.permutation(60), "b.csv": rng.permutation(60)}.items():
        rows = (f"{row},{clip + 1}.jpg,{SHORT[clip]}" for row, clip in enumerate(order, 1))
        Path(name).write_text("\n".join(["id,name,score", *rows, "Total,,30"]))
    assert "60 clips" in evaluate("score b.csv labels.csv --output out.csv")
    assert list(result()["value"]) == pytest.approx([1, 1, 0])


def test_categories_in_both_tables_are_not_taken_for_clips(evaluate):
    table = pd.DataFrame({"video": range(12), "kind": list("abcd") * 3, "score": SHORT[:12]})
    table.to_csv("labels.csv", index=False)
    table[::-1].to_csv("b.csv", index=False)
    evaluate("score b.csv labels.csv --output out.csv")
    assert result()["value"]["spearman"] == pytest.approx(1)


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


def write_whole_run(
    folder, spearman, overrides, clips=100, folds=1, grouped=True, labels=SHORT, root="/a/data", **more
):
    counts = {"train_clips": clips, "val_clips": clips} if folds > 1 else {"train_clips": clips - 20, "val_clips": 20}
    write_run(folder, spearman, overrides, folds=[{}] * folds, **counts, **more)
    Path(folder, ".hydra/config.yaml").write_text(
        json.dumps({"data": {"root": root, "grouped": grouped, "val_fraction": 0.2}})
    )
    write_table(PREDICTIONS.assign(label=labels, fold=np.arange(60) % folds), Path(folder, "predictions.csv"))


def test_runs_on_other_data_splits_or_features_are_never_averaged(evaluate):
    differences = [{}, {}, {"clips": 90}, {"folds": 5}, {"grouped": False}, {"labels": LONG}]
    differences.append({"features": {"captions": "left out: the data set has no captions", "hog": "computed"}})
    for seed, difference in enumerate(differences):
        write_whole_run(f"sweep/{seed}", seed / 10, [], seed=seed, **difference)
    evaluate("table sweep --output out.csv")
    rows = result().fillna({"without": ""}).sort_values("short_term_spearman")
    assert rows[["without", "data", "split", "short_term_runs"]].to_numpy().tolist() == [
        ["", "100 clips", "20% held out by group", 2],
        ["", "90 clips", "20% held out by group", 1],
        ["", "100 clips", "5 folds by group", 1],
        ["", "100 clips", "20% held out at random", 1],
        ["", "100 clips, labels 2", "20% held out by group", 1],
        ["Captions", "100 clips", "20% held out by group", 1],
    ]


def test_two_folders_of_one_name_are_two_settings(evaluate):
    for number, root in enumerate(["/a/data", "/b/data"]):
        write_whole_run(f"sweep/{number}", number / 10, [], root=root)
    evaluate("table sweep --output out.csv")
    assert result()["short_term_spearman"].to_dict() == {"default": 0, "(config 2)": 0.1}


@pytest.fixture
def paper_sweep(evaluate):
    first = dict.fromkeys(["color_histogram", "inception", "saliency", "captions"], "computed") | {"c3d": "left out: "}
    models = {
        "paper": first | {"hmp": "computed"},
        "paper_g1": first,
        "paper_g1_g2": first | {"frame_memorability": ""},
    }
    for name, task, seed in product(models, ("short_term", "long_term"), (0, 1)):
        settings = {
            "task": task,
            "seed": seed,
            "features": models[name],
            "contributions": {"color_histogram": -seed / 10},
        }
        write_whole_run(f"sweep/{name}{task}{seed}", -seed / 10, [f"experiment={name}"], grouped=False, **settings)


def test_the_papers_table_has_its_names_and_says_what_the_runs_lacked(evaluate, paper_sweep):
    output = evaluate("table sweep --output out.csv")
    assert result()[["model", "without"]].to_numpy().tolist() == [
        ["G1", "C3D"],
        ["G1+G2", "C3D"],
        ["G1+G3", "C3D, HoG"],
    ]
    assert "Not all of the paper's features were used: runs lacked C3D, HoG." in output
    evaluate("table sweep --output out.tex")
    shown = re.sub(r"(?m)^%.*", "", Path("out.tex").read_text())
    for text in ("{lrr}", "G1+G2 (without C3D)", r"$-$0.050 $\pm$ 0.071", "over 2 seeds", r"20\% held out at random"):
        assert text in shown
    evaluate("table sweep --metric mse --output out.tex")
    assert r"0.0050 $\pm$ 0.0000" in Path("out.tex").read_text()


def test_the_papers_name_needs_its_network_and_its_features():
    names = {
        ("experiment=paper", "features=paper_g1"): "G1",
        ("features=paper_g1_g2", "model=paper"): "G1+G2",
        ("experiment=paper", "model=default"): "",
        ("features=paper",): "",
    }
    assert {overrides: model_name(overrides) for overrides in names} == names


ODD = "[~a_b=50%|<c>&\\--{"


def test_markdown_and_latex_are_escaped(evaluate):
    write_run("sweep/0", 0.4, [ODD])
    write_run("sweep/1", 0.6, [ODD], seed=1)
    evaluate("table sweep --output out.md")
    evaluate("table sweep --output out.tex")
    assert re.search(
        re.escape(r"\[\~a\_b=50%\|\<c\>\&\\--{") + r".* 2 \| +0.500 ± 0.141 \|", Path("out.md").read_text()
    )
    latex = r"{[}\textasciitilde{}a\_b=50\%\textbar{}\textless{}c\textgreater{}\&\textbackslash{}-{}-\{"
    assert latex in Path("out.tex").read_text().replace(r"\allowbreak{}", "")


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_every_latex_table_fits_a_column(evaluate, paper_sweep):
    write_whole_run(
        "more/0", 0.5, [ODD, f"features.action.weights=/{'directory' * 10}/X3D_S.pyth"], folds=5, generated=True
    )
    write_table(PREDICTIONS.assign(score=-NOISE), Path("b.csv"))
    commands = ["sweep", "sweep more --metric mse", "contributions sweep", "a.csv set", "b.csv a.csv set"]
    for number, command in enumerate(commands):
        evaluate(f"{command} --output {number}.tex")
    tables = "".join(rf"\begin{{table}}\input{{{number}}}\end{{table}}" for number in range(len(commands)))
    Path("paper.tex").write_text(rf"\documentclass[twocolumn]{{article}}\begin{{document}}{tables}\end{{document}}")
    done = subprocess.run(["pdflatex", "-interaction=nonstopmode", "paper.tex"], capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_contributions_are_ranked(evaluate):
    write_run(
        "sweep/0", 0.5, contributions={"hog": 0.0, "saliency": 0.1}, contributions_low={"hog": -0.1, "saliency": 0}
    )
    write_run(
        "sweep/1",
        0.5,
        seed=1,
        contributions={"hog": -0.02, "saliency": 0.3},
        contributions_low={"hog": None, "saliency": 0.2},
    )
    evaluate("contributions sweep --output out.csv")
    assert list(result()["feature"]) == ["saliency", "hog"]
    assert list(result()["short_term_contribution"]) == pytest.approx([0.2, -0.01])
    assert list(result()["short_term_low"]) == pytest.approx([0.1, np.nan], nan_ok=True)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("score nowhere.csv set", "cannot read nowhere.csv"),
        ("score a.csv nowhere", "cannot read nowhere"),
        ("score other.csv set", "other.csv: no column names the clips"),
        ("score twice.csv set", "line 2: video1.webm is a duplicate"),
        ("score few.csv set", "share 2 scored clips"),
        ("score alone.csv set", "no fold of alone.csv holds two clips"),
        ("table run --metric ridge", "no run in run has a figure for ridge"),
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
    write_table(PREDICTIONS.assign(fold=range(60)), Path("alone.csv"))
    Path("few.csv").write_text("video1.webm,0.5,1\nvideo2.webm,0.6,1\n")
    assert message in evaluate(command, status=2)


@pytest.mark.parametrize(("words", "heavy"), [(["--help"], ["pandas"]), (["a.csv", "set"], ["torch", "hydra"])])
def test_the_real_command_imports_only_what_it_needs(evaluate, words, heavy):
    command = [sys.executable, "-X", "importtime", "-m", "vimem.evaluate", *words]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "spearman" in done.stdout.lower()
    assert not {line.split()[-1] for line in done.stderr.splitlines()} & set(heavy)
