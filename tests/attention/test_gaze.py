import cv2
import numpy as np
import pandas as pd
import pytest

import vimem
from vimem.attention import compare_gaze
from vimem.attention.gaze import WINDOWS, compare_groups
from vimem.attention.statistics import memorability_classes
from vimem.errors import VimemError

SIZE = (400, 300)
HEADER = "file,observer,order,x,y,duration_ms\n"


def generated_gaze(images, effect):
    """With `effect` 1, the most memorable image holds the eyes 90 ms longer than the least, and closer together."""
    random = np.random.default_rng(0)
    image, observer, order = np.indices((images, 5, 7)).reshape(3, -1)
    score = image / (images - 1)
    spread = (random.uniform(35, 45, images)[image] - 25 * effect * score)[:, None]
    x, y = np.clip(random.normal((200, 150), spread), 0, (399, 299)).round(1).T
    duration = random.normal(250, 15, images)[image] + 90 * effect * score + random.normal(0, 20, len(image))
    files = [f"{index}.jpg" for index in image]
    looks = {"file": files, "observer": observer, "order": order, "x": x, "y": y, "duration_ms": duration.round()}
    return pd.DataFrame(looks), pd.DataFrame({"file": files, "score": score}).drop_duplicates()


def study(folder, looks, scores, **options):
    looks.to_csv(folder / "fixations.csv", index=False)
    scores.to_csv(folder / "scores.csv", index=False)
    return compare_gaze(folder / "fixations.csv", folder / "scores.csv", **{"size": SIZE} | options)


def test_a_known_effect_is_found_at_its_size(tmp_path):
    summary, tests, _ = study(tmp_path, *generated_gaze(45, effect=1), output=tmp_path)
    outermost = tests[tests["against"].eq("bottom 20") | tests["group"].eq("high") & tests["against"].eq("low")]
    assert len(outermost) == 4 * 4 * 2
    assert (outermost["p_holm"] < 0.05).all()
    assert ((outermost["difference"] < 0) == (outermost["measure"] == "saccade_px")).all()
    duration = outermost.query("measure == 'duration_ms' and fixations == 'all' and group == 'high'").iloc[0]
    assert duration["ci_low"] < 90 * 30 / 44 < duration["ci_high"]
    assert summary["images"][:5].tolist() == [15, 15, 15, 20, 20]
    page = (tmp_path / "gaze.html").read_text()
    assert page.count(">*</text>") == len(outermost)
    assert "model-labelled" not in page


def test_no_effect_is_found_where_there_is_none(tmp_path):
    # Images differ from each other, which a test on single fixations would take for an effect.
    assert (study(tmp_path, *generated_gaze(45, effect=0)).tests["p_holm"] > 0.05).all()


def test_one_test_in_twenty_is_a_false_alarm():
    files = pd.Index([f"{index}.jpg" for index in range(45)])
    stimuli = pd.DataFrame({"score": range(45), "image_group": range(45)}, files)
    stimuli["class"] = memorability_classes(stimuli["score"], None)
    index = pd.MultiIndex.from_product([files, WINDOWS], names=["file", "fixations"])
    _, tests = compare_groups(pd.DataFrame(np.random.default_rng(0).gamma(4, size=(len(index), 40)), index), stimuli)
    assert 0.025 < (tests["p"] < 0.05).mean() < 0.075


def test_images_of_one_group_count_once(tmp_path):
    looks, scores = generated_gaze(9, effect=1)
    looks_twice, scores_twice = (
        pd.concat([part, part.assign(file="copy" + part["file"])]) for part in (looks, scores.assign(group=range(9)))
    )
    once, twice = (study(tmp_path, *tables) for tables in ((looks, scores), (looks_twice, scores_twice)))
    for part, column in (("summary", "sem"), ("tests", "p")):
        found, expected = (getattr(tables, part).query("group == 'high'")[column] for tables in (twice, once))
        np.testing.assert_allclose(found, expected)


def test_durations_and_saccades_as_worked_on_paper(tmp_path, caplog):
    looks, scores = generated_gaze(6, effect=0)
    own = [
        ("0.jpg", "a", 3, 30, 100, 600),
        ("0.jpg", "a", 1, 0, 0, 100),
        ("0", "a", 2, 30, 40, 200),
        ("0.jpg", "b", 1, 10, 10, 500),
        ("0.jpg", "b", 2, -5, 10, 900),  # outside, so neither it nor a saccade to or from it counts
        ("0.jpg", "b", 3, 300, 10, 300),
    ]
    looks = pd.concat([pd.DataFrame(own, columns=looks.columns), looks[looks["file"] != "0.jpg"]])
    summary, _, images = study(tmp_path, looks, scores, px_per_degree=10)
    first = images[images["file"] == "0.jpg"].set_index("fixations")
    assert first.loc["first 2", ["duration_ms", "saccade_deg"]].tolist() == [(150 + 500) / 2, 5]
    assert first.loc["all", ["duration_ms", "saccade_deg"]].tolist() == [(300 + 400) / 2, 5.5]
    low = images.query("`class` == 'low' and fixations == 'all'")["duration_ms"]
    row = summary.query("measure == 'duration_ms' and fixations == 'all' and group == 'low'").iloc[0]
    assert (row["mean"], row["sem"]) == pytest.approx((low.mean(), np.ptp(low) / 2))
    assert "left out 1 of 181 fixations" in caplog.text


def test_untidy_tables_and_real_images_give_the_same_result(tmp_path, caplog):
    looks, scores = generated_gaze(7, effect=1)
    clean = study(tmp_path, looks[looks["file"] != "6.jpg"], scores[:6])
    for index in range(6):
        cv2.imwrite(str(tmp_path / f"{index}.PNG"), np.zeros(SIZE[::-1], np.uint8))
    untidy = looks.drop(columns="order").set_axis(["Shown", "Subject", "X", "Y", "Duration (ms)"], axis=1)
    untidy = untidy.assign(ID=range(len(untidy)), Shown="pictures/" + untidy["Shown"].str.removesuffix(".jpg"))
    untidy.to_csv(tmp_path / "untidy.csv", sep=";", decimal=",", index=False, encoding="utf-8-sig")
    scores[:6].assign(file=range(6))[::-1].to_excel(tmp_path / "scores.xlsx", index=False)
    found = compare_gaze(tmp_path / "untidy.csv", tmp_path / "scores.xlsx", output=tmp_path)
    pd.testing.assert_frame_equal(found.tests, clean.tests)
    assert "left out: pictures/6" in caplog.text


@pytest.mark.filterwarnings("error")
def test_what_cannot_be_measured_is_empty(tmp_path):
    looks, scores = generated_gaze(6, effect=1)
    summary, tests, _ = study(tmp_path, looks.query("observer == 0 and order == 0"), scores, output=tmp_path)
    assert set(summary.query("images > 0")["measure"]) == set(tests.dropna()["measure"]) == {"duration_ms"}


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("", "has no fixations"),
        ("0,a,1,5,5,200\n0,a,2,,5,200", "line 3: x is empty"),
        ("0,,1,5,5,200", "line 2: observer is empty"),
        ("0,a,1,5,5,-200", "line 2: duration_ms must be above 0"),
        ("0,a,1,5,5,0.2", "looks like seconds"),
        ("0,a,1,5,5,200\n0.jpg,a,1,9,9,200", "line 3: an earlier line has the same"),
        ("0,a,1,0.5,0.4,200", "do not look like pixels"),
        ("0,a,1,960,540,200", "100% are outside their image"),
        ("other,a,1,5,5,200", "no column names the clips, which are 0.jpg"),
        ("0,a,1,5,5,200", "do not make three classes"),
    ],
)
def test_unusable_fixations_are_refused(tmp_path, rows, message):
    (tmp_path / "fixations.csv").write_text(HEADER + rows)
    (tmp_path / "scores.csv").write_text("file,score\n0.jpg,0.5")
    with pytest.raises(VimemError, match=message):
        compare_gaze(tmp_path / "fixations.csv", tmp_path / "scores.csv", size=SIZE)


def test_without_images_the_size_is_needed(tmp_path):
    with pytest.raises(VimemError, match=r"holds no image for 0\.jpg.*size"):
        study(tmp_path, *generated_gaze(6, effect=0), size=None)


def test_without_scores_the_classes_are_model_labelled(tmp_path, photos):
    generated_gaze(6, effect=0)[0].to_csv(tmp_path / "fixations.csv", index=False)
    (tmp_path / "images").mkdir()
    for index in range(6):
        part = list(photos.values())[index % 4][20 * index :]
        cv2.imwrite(str(tmp_path / f"images/{index}.jpg"), cv2.resize(part, SIZE))
    tables = compare_gaze(tmp_path / "fixations.csv", output=tmp_path)
    assert all((table["classes"] == "model-labelled").all() for table in tables)
    assert "Gaze by model-labelled memorability" in (tmp_path / "gaze.html").read_text()
    scores = tables.images.groupby("file")["score"].first()
    np.testing.assert_allclose(scores, vimem.predict(tmp_path / "images")["score"], atol=0.005)
