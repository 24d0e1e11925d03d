import numpy as np
import pandas as pd
import pytest

from vimem.report.training import worst_misses, write_training_report

pytestmark = pytest.mark.filterwarnings("error")


def measures(prefix, spearman):
    values = {f"{prefix}_spearman": spearman, f"{prefix}_pearson": spearman + 0.01, f"{prefix}_mse": 0.005}
    ends = {"": 1, "_low": 0.9, "_high": 1.1}
    return {name + end: value * factor for name, value in values.items() for end, factor in ends.items()}


@pytest.fixture
def run(photograph):
    labels = np.linspace(0.6, 1, 40)
    predictions = pd.DataFrame({"file": [f"clip{index}.mp4" for index in range(40)], "score": 0.75, "label": labels})
    epochs = np.tile(np.arange(5), 2)
    metrics = {"task": "short_term", "seed": 0, "generated": False, "train_clips": 1600, "val_clips": 40}
    metrics |= {"val_coverage": 0.875, "contributions": {"embedding": 0.12, "hog": -0.01}}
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
    labels = {"True score", "Loss", "Spearman on the inner split", "embedding", "0.120", "-0.010"}
    assert labels <= set(page.locator("svg text").all_text_contents())
    assert page.locator(".misses li").first.inner_text().split()[::2] == ["clip39.mp4", "0.750,", "1.000"]
    assert page.evaluate("[...document.images].map((image) => image.naturalWidth > 0)") == [True] * 12
    assert "generated" not in page.inner_text("main")
    page.set_viewport_size({"width": 320, "height": 640})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


def test_a_bare_run_of_generated_clips(run, page_of):
    metrics = {name: value for name, value in run["metrics"].items() if not name.startswith("val_bare")}
    metrics |= {"generated": True, "contributions": {}, "val_spearman": float("nan"), "val_pearson": None}
    page = page_of(run | {"metrics": metrics, "curves": pd.DataFrame(), "thumbnails": {}})
    assert "generated clips" in page.inner_text(".warning")
    assert page.locator(".results tbody th").all_inner_texts() == ["This model", "Ridge regression baseline"]
    assert page.locator(".results b").all_inner_texts()[:2] == ["\N{EN DASH}"] * 2
    assert "recorded no epochs" in page.inner_text("main")
    assert (page.locator(".misses li").count(), page.locator("img").count()) == (12, 0)


def test_names_stay_text(run, page_of, markup):
    run["metrics"] |= {"task": markup, "contributions": {markup: 0.1}}
    run["predictions"].loc[39, "file"] = markup
    page = page_of(run | {"title": markup, "features": pd.DataFrame({"Feature": [markup]})})
    assert page.text_content("main").count(markup) == 5
