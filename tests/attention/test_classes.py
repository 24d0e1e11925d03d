import subprocess
import sys

import cv2
import numpy as np
import pandas as pd
import pytest

import vimem
from vimem import attention
from vimem.attention import compare_classes
from vimem.errors import VimemError

COUNT = 12


@pytest.fixture
def data(tmp_path):
    """Generated pictures, and maps whose bright part covers less of the more memorable ones."""
    random = np.random.default_rng(0)
    for folder in ("data", "telling", "blind"):
        (tmp_path / folder).mkdir()
    for index in range(COUNT):
        cv2.imwrite(str(tmp_path / f"data/={index}.jpg"), random.integers(0, 256, (30, 40, 3), np.uint8))
        for folder, bright in [("telling", 16 - index), ("blind", 4 + index % 4)]:
            rows = np.where(np.arange(20) < bright, 90, 10).astype(np.uint8)
            cv2.imwrite(str(tmp_path / folder / f"={index}.png"), np.tile(rows[:, None], 25))
    order = random.permutation(COUNT)
    table = pd.DataFrame({"file": [f"={index}.jpg" for index in order], "score": order / 10})
    table.to_csv(tmp_path / "data/scores.csv", index=False)
    return tmp_path / "data"


def command(*arguments):
    return subprocess.run([sys.executable, "-m", "vimem.attention", *arguments], capture_output=True, text=True)


def test_models_are_ranked_by_how_their_coverage_separates_the_classes(data):
    summary, images = compare_classes(data, maps=[data.parent / "blind", data.parent / "telling"], shipped=False)
    assert summary["model"].tolist() == ["telling", "RARE", "blind"]
    # The classes' means are 4 rows apart, and the 12 values' variance is 143/12 rows squared.
    expected = {"separation": 128 / 143, "spearman": -1, "mean_high": 6.5 / 20, "difference": -8 / 20}
    assert summary.loc[0, list(expected)].to_dict() == pytest.approx(expected)
    assert summary["p_holm"][0] < 0.001
    assert summary["draws_high_lowest"].isna().all()  # there are not 45 in a class
    assert images["class"].tolist() == ["low"] * 4 + ["typical"] * 4 + ["high"] * 4
    np.testing.assert_allclose(images["coverage_telling"], (16 - np.arange(COUNT)) / 20, atol=1e-6)
    features = attention.attention_features(cv2.imread(str(data / "=5.jpg"), cv2.IMREAD_COLOR_RGB))
    np.testing.assert_allclose(images.filter(regex="RARE|^v").loc[5], features, atol=1e-3)


def test_random_classes_tell_a_stable_finding_from_chance(tmp_path):
    random, count = np.random.default_rng(0), 180
    for folder in ("data", "telling", "blind"):
        (tmp_path / folder).mkdir()
    for index in range(count):
        cv2.imwrite(str(tmp_path / f"data/{index}.png"), random.integers(0, 256, (16, 16, 3), np.uint8))
        for folder, bright in [("telling", 16 - index // 20), ("blind", 2 + index % 15)]:
            cv2.imwrite(str(tmp_path / folder / f"{index}.png"), np.uint8(np.arange(20)[:, None] < [bright] * 20) * 90)
    pd.DataFrame({"file": range(count), "score": range(count)}).to_csv(tmp_path / "data/scores.csv", index=False)
    maps = [tmp_path / "telling", tmp_path / "blind"]
    summary = compare_classes(tmp_path / "data", maps=maps, shipped=False, output=tmp_path).summary
    shares = summary.set_index("model")[["draws_high_lowest", "draws_high_below_low"]]
    assert list(shares.loc["telling"]) == [1, 1]
    assert list(shares.loc["blind"]) == pytest.approx([1 / 3, 1 / 2], abs=0.05)
    assert "Coverage of a drawn class: blind" in (tmp_path / "classes.html").read_text()


def test_the_command_writes_tables_and_a_page(data, tmp_path):
    done = command("classes", data, "--no-shipped", "--maps", tmp_path / "telling", "--output", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    assert "telling" in done.stdout
    assert pd.read_csv(tmp_path / "out/classes_images.csv")["file"][0] == "'=0.jpg"
    assert (tmp_path / "out/classes.html").read_text().count("<figure") == 2 * 2 + 4


def test_a_mistake_is_one_message(tmp_path):
    done = command("classes", tmp_path / "nowhere")
    assert (done.returncode, done.stderr) == (2, f"error: {tmp_path / 'nowhere'} does not exist\n")


def test_help_and_the_17_numbers_need_no_heavy_library():
    script = (
        "import sys, vimem.attention.__main__ as m; m.parser(); m.attention.attention_features; print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"pandas", "scipy", "matplotlib", "torch"} & set(loaded)


def test_every_unreadable_image_is_named_and_nothing_is_written(data, tmp_path):
    (data / "=3.jpg").write_bytes(b"")
    (data / "=7.jpg").write_text("not a picture")
    with pytest.raises(VimemError, match=r"(?s)2 of 12 images.*=3.jpg: the file is empty.*=7.jpg: not an image"):
        compare_classes(data, shipped=False, output=tmp_path / "out")
    assert not list((tmp_path / "out").iterdir())


def test_a_missing_map_is_refused(data, tmp_path):
    (tmp_path / "telling/=4.png").unlink()
    with pytest.raises(VimemError, match=r"telling holds no image for =4\.jpg"):
        compare_classes(data, maps=[tmp_path / "telling"], shipped=False)


def test_a_map_in_false_colour_is_refused(data, tmp_path):
    path = str(tmp_path / "telling/=4.png")
    cv2.imwrite(path, cv2.applyColorMap(cv2.imread(path), cv2.COLORMAP_JET))
    with pytest.raises(VimemError, match=r"=4\.png: it is in colour"):
        compare_classes(data, maps=[tmp_path / "telling"], shipped=False)


def test_two_models_cannot_share_a_name(data, tmp_path):
    with pytest.raises(VimemError, match="another is called blind"):
        compare_classes(data, maps=[tmp_path / "blind"] * 2, shipped=False)


def test_an_output_never_replaces_the_scores(data):
    table = (data / "scores.csv").rename(data / "classes_images.csv")
    with pytest.raises(VimemError, match="is one of the inputs"):
        compare_classes(table, shipped=False, output=data)


def test_the_shipped_head_is_compared_by_default(data, photos):
    cv2.imwrite(str(data / "=5.jpg"), photos["coffee"])
    summary, images = compare_classes(data)
    assert set(summary["model"]) == {"RARE", "shipped"}
    density = vimem.load_model().predict(data / "=5.jpg").saliency[0]
    assert images["coverage_shipped"][5] == pytest.approx((density.mean() - density.min()) / np.ptp(density), abs=0.01)
