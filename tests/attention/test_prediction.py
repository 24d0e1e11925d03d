import cv2
import numpy as np
import pandas as pd
import pytest

from vimem.attention import compare_features, prediction
from vimem.attention.kernels import rbf_kernel
from vimem.attention.prediction import BASELINE, FEATURE_SETS, score_splits, summarise
from vimem.attention.regression import fit_and_predict, half_split
from vimem.errors import VimemError


def write_images(folder, count, **columns):
    """Generated pictures: the higher the score, the coarser and redder the texture."""
    random, scores = np.random.default_rng(0), np.linspace(0, 1, count)
    for index, score in enumerate(scores):
        side = int(48 - 42 * score)
        texture = cv2.resize(random.integers(0, 128, (side, side, 3), np.uint8), (80, 64))
        cv2.imwrite(str(folder / f"{index}.png"), texture + np.uint8([0, 0, 127 * score]))
    pd.DataFrame({"file": range(count), "score": scores, **columns}).to_csv(folder / "scores.csv", index=False)


@pytest.fixture
def kernels():
    """Generated kernels, of which only "attention" knows the signal."""
    random = np.random.default_rng(0)
    signal = random.normal(size=80)
    names = sorted({name for features in FEATURE_SETS.values() for name in features})
    blind = {name: rbf_kernel(random.normal(size=(80, 20))) ** 0.1 for name in names}
    return blind | {"attention": rbf_kernel(signal[:, None])}, signal


def test_the_study_learns_from_one_group_and_is_tested_on_the_other(tmp_path):
    scores = np.linspace(0, 100, 24)
    write_images(tmp_path, 24, half_a=scores, half_b=100 - scores)  # groups that disagree, so success is -1
    summary, splits = compare_features(tmp_path, splits=2, output=tmp_path / "out")
    assert summary["features"].tolist() == list(FEATURE_SETS)
    assert (summary["spearman"][1:] < -0.7).all()
    assert len(splits) == 2 * 8
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "out/prediction_summary.csv"), summary)
    assert "agree with each other at -1.000" in (tmp_path / "out/prediction.html").read_text()


def test_copies_and_groups_stay_on_one_side(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    for index in range(16):
        picture = cv2.resize(random.integers(0, 256, (12, 16, 3), np.uint8), (160, 120), interpolation=cv2.INTER_CUBIC)
        cv2.imwrite(str(tmp_path / f"{2 * index}.png"), picture)
        cv2.imwrite(str(tmp_path / f"{2 * index + 1}.jpg"), cv2.resize(picture, (120, 90)))
    table = pd.DataFrame({"file": range(32), "score": random.random(16).repeat(2), "Group ID": np.arange(32) // 4})
    table.assign(**{"Group ID": table["Group ID"].where(table.index % 2 == 0)}).to_csv(tmp_path / "scores.csv")
    seen, names = [], set().union(*FEATURE_SETS.values())
    monkeypatch.setattr(
        prediction, "feature_kernels", lambda *_: dict.fromkeys(names, np.eye(32))
    )  # slow, and no matter
    monkeypatch.setattr(prediction, "half_split", lambda *given: seen.append(half_split(*given)) or seen[-1])
    summary = compare_features(tmp_path, splits=2, output=tmp_path / "out").summary
    assert len(seen) == 2
    for split in seen:
        for first, second in [(split.train, split.test), *((split.train[a], split.train[b]) for a, b in split.inner)]:
            assert set(first // 4).isdisjoint(second // 4)
    assert summary[["low", "gain_high"]].isna().all(axis=None)
    page = (tmp_path / "out/prediction.html").read_text()
    assert "32 images form 8 groups" in page and "no interval" in page


def test_only_the_sets_with_the_telling_feature_gain(kernels):
    kernels, signal = kernels
    splits = [half_split(np.arange(80), seed) for seed in range(4)]
    summary = summarise(score_splits(kernels, np.array([signal, signal]), splits), 80).set_index("features")
    assert summary.loc["attention for GIST", "spearman"] > 0.9
    assert summary.loc["attention for GIST", "gain_low"] > 0
    assert abs(summary.loc[BASELINE, "spearman"]) < 0.3


def test_the_scores_scale_does_not_matter(kernels):
    kernels, signal = kernels
    split = half_split(np.arange(80), 0)
    small, large = (fit_and_predict(kernels, ["attention"], split, signal[split.train] * unit) for unit in (1 / 64, 64))
    np.testing.assert_allclose(small.predictions, large.predictions)


def test_the_gain_is_paired():
    luck = np.random.default_rng(0).normal(0.4, 0.1, 25)
    rows = [(split, name, luck[split] + 0.01 * (name != BASELINE)) for split in range(25) for name in FEATURE_SETS]
    row = summarise(pd.DataFrame(rows, columns=["split", "features", "spearman"]), 100).iloc[3]
    assert row["high"] - row["low"] > 0.2
    assert (row["gain_low"], row["gain_high"]) == pytest.approx((0.01, 0.01))


@pytest.mark.parametrize(
    ("count", "columns", "message"),
    [
        (12, {}, "has 12 images; this analysis takes 20 to 10,000"),
        (20, {"group": ["a", "b"] * 10}, "form 2 groups, the largest of 10"),
        (20, {"half_a": range(20)}, "no column called half_b"),
        (20, {"half_a": range(20), "half_b": [0, None, *range(18)]}, "line 3: half_b is empty"),
        (20, {"half_a": 1, "half_b": range(20)}, "half_a are all equal"),
    ],
)
def test_unusable_tables_are_refused(tmp_path, count, columns, message):
    write_images(tmp_path, count, **columns)
    with pytest.raises(VimemError, match=message):
        compare_features(tmp_path)


def test_one_split_is_refused(tmp_path):
    with pytest.raises(VimemError, match="2 or more splits"):
        compare_features(tmp_path, splits=1)
