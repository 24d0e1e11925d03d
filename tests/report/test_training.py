import numpy as np
import pandas as pd
import pytest

from vimem.report.training import worst_misses, write_training_report
from vimem.report.verdict import verdict

pytestmark = pytest.mark.filterwarnings("error")


def measures(prefix, spearman):
    values = {f"{prefix}_spearman": spearman, f"{prefix}_pearson": spearman + 0.01, f"{prefix}_mse": 0.005}
    ends = {"": 1, "_low": 0.9, "_high": 1.1}
    return {name + end: value * factor for name, value in values.items() for end, factor in ends.items()}


def contributions(**falls):
    ends = {"": 0, "_low": -0.02, "_high": 0.02}
    return {f"contributions{end}": {name: fall + gap for name, fall in falls.items()} for end, gap in ends.items()}


@pytest.fixture
def run(photograph):
    labels = np.linspace(0.6, 1, 40)
    predictions = pd.DataFrame({"file": [f"clip{index}.mp4" for index in range(40)], "score": 0.75, "label": labels})
    epochs = np.tile(np.arange(5), 2)
    metrics = {"task": "short_term", "seed": 0, "generated": False, "train_clips": 1600, "val_clips": 40}
    metrics |= {
        "val_coverage": 0.875,
        "network_share": 0.25,
        "no_interval": None,
        **contributions(embedding=0.12, hog=-0.01),
    }
    metrics |= {"left_out": {}, "notes": {}, "duplicates": [], "seen_by_head": [], **measures("over_ridge", 0.2)}
    metrics["folds"] = [
        {"val_clips": 20, "val_spearman": value, "val_bare_spearman": 0.4, "ridge_spearman": None}
        for value in (0.45, 0.55)
    ]
    return {
        "title": "A run",
        "metrics": metrics | measures("val", 0.5) | measures("val_bare", 0.4) | measures("ridge", 0.3),
        "predictions": predictions,
        "curves": pd.DataFrame({"fold": np.repeat([0, 1], 5), "epoch": epochs}).assign(
            train_loss=1 / (1 + epochs), inner_loss=2 / (2 + epochs), inner_spearman=epochs / 10
        ),
        "features": pd.DataFrame({"Feature": ["embedding"], "Source": ["videos"]}),
        "thumbnails": dict.fromkeys(worst_misses(predictions)["file"], photograph),
    }


@pytest.fixture
def page_of(visit, tmp_path):
    def write_and_visit(run):
        write_training_report(tmp_path / "report.html", **run)
        return visit(tmp_path / "report.html")

    return write_and_visit


def test_worst_misses_count_both_directions_and_skip_missing_labels():
    table = pd.DataFrame({"file": list("abcd"), "score": 0.5, "label": [0.6, 0.1, np.nan, 0.8]}, index=[0, 0, 1, 1])
    assert worst_misses(table, 2)["file"].tolist() == ["b", "d"]
    assert worst_misses(table)["file"].tolist() == ["b", "d", "a"]


def test_the_page_shows_results_plots_and_misses(run, page_of):
    page = page_of(run)
    rows = page.locator(".results tbody tr")
    assert [row.locator("b").first.inner_text() for row in rows.all()] == ["0.500", "0.400", "0.300"]
    assert rows.first.locator("small").all_inner_texts() == ["0.450 to 0.550", "0.459 to 0.561", "0.00450 to 0.00550"]
    assert "88% of these clips" in page.inner_text("#results")
    labels = {"True score", "Loss", "Spearman on the inner split", "embedding", "0.120 (0.100 to 0.140)"}
    assert labels <= set(page.locator("svg text").all_text_contents())
    assert page.locator(".misses li").first.inner_text().split() == (
        ["clip39.mp4", "1.", "0.250", "too", "low", "Predicted", "0.750,", "true", "1.000"]
    )
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 12
    assert page.locator("h2").first.inner_text() == "The model beats the baseline."
    assert "+0.200, with a 95% interval from +0.180 to +0.220" in page.inner_text("#verdict")
    assert "0.550" in page.inner_text("section:has-text('Spearman by fold')")
    assert "neural network alone, which gives 25%" in page.inner_text("main")
    assert "generated" not in page.inner_text("main")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_bare_run_of_generated_clips(run, page_of):
    metrics = {name: value for name, value in run["metrics"].items() if not name.startswith("val_bare")}
    metrics |= {"generated": True, "val_spearman": None, "val_pearson": None, **contributions()}
    page = page_of(run | {"metrics": metrics, "curves": pd.DataFrame(), "thumbnails": {}})
    assert "generated clips" in page.inner_text(".warning")
    assert page.locator(".results tbody th").all_inner_texts() == ["This model", "Ridge regression baseline"]
    assert page.locator(".results b").all_inner_texts()[:2] == ["\N{EN DASH}"] * 2
    assert "has no epochs" in page.inner_text("main")
    assert (page.locator(".misses li").count(), page.locator("img").count()) == (12, 0)


def test_names_stay_text(run, page_of, markup):
    run["metrics"] |= {"task": markup, "notes": {markup: markup}, "duplicates": [[markup, "b"]]}
    run["metrics"] |= contributions(**{markup: 0.1})
    run["predictions"].loc[39, "file"] = markup
    page = page_of(run | {"title": markup, "features": pd.DataFrame({"Feature": [markup]})})
    assert page.text_content("main").count(markup) == 8


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"over_ridge_spearman_low": -0.01}, "not shown to beat the baseline"),
        ({"over_ridge_spearman_low": -0.3, "over_ridge_spearman_high": -0.1}, "worse than the baseline"),
        ({"val_spearman_low": -0.01}, "not shown to rank clips better than chance"),
        ({"over_ridge_spearman_low": None}, "too little data"),
    ],
)
def test_the_verdict_claims_only_what_the_intervals_show(run, changes, words):
    assert words in verdict(run["metrics"] | changes)[0]
