from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn.metrics import roc_auc_score

from vimem.attention.congruency import box_congruency, roc_congruency
from vimem.attention.statistics import (
    difference,
    holm,
    mean_over_splits,
    memorability_classes,
    random_classes,
    standard_error,
)
from vimem.errors import VimemError

ALONE = pd.Series(range(100))  # every image is a group of its own
SIZE = np.array([400, 200])


def test_classes_are_thirds_and_keep_equal_scores_together():
    classes = memorability_classes(pd.Series([9, 1, 2, 3, 3, 3, 7, 8, 6]), Path("scores.csv"))
    assert classes.tolist() == ["high", "low", "low", "typical", "typical", "typical", "high", "high", "typical"]


@pytest.mark.parametrize("scores", [[1, 2, 3, 4, 5], [0] * 10 + [1] * 10])
def test_too_few_scores_for_three_classes_are_refused(scores):
    with pytest.raises(VimemError, match=r"scores\.csv: .* three classes"):
        memorability_classes(pd.Series(scores), Path("scores.csv"))


def test_a_difference_as_worked_on_paper():
    # Both variances are 1, so t is 3 / sqrt(2/3) on 4 degrees of freedom, whose 97.5% point is 2.776.
    margin = 2.776 * (2 / 3) ** 0.5
    expected = {"difference": 3, "ci_low": 3 - margin, "ci_high": 3 + margin, "cohen_d": 3, "p": 0.0213}
    values = pd.Series([4, 5, 6, np.nan, 1, 2, 3])
    assert difference(values[:4], values[4:], ALONE) == pytest.approx(expected, abs=1e-3)


def test_rounding_error_is_not_a_significant_difference():
    values = pd.Series([0.1 + 0.2] * 9 + [0.3] * 9)
    assert np.isnan(difference(values[:9], values[9:], ALONE)["p"])


def test_without_groups_the_test_is_welchs_and_copies_add_nothing_to_it():
    values = pd.Series(np.random.default_rng(0).normal(size=20) * np.arange(20))
    expected = stats.ttest_ind(values[:7], values[7:], equal_var=False).pvalue
    assert difference(values[:7], values[7:], ALONE)["p"] == pytest.approx(expected)
    copies = values.repeat(3).reset_index(drop=True)
    assert difference(copies[:21], copies[21:], ALONE // 3)["p"] == pytest.approx(expected)
    assert standard_error(copies, ALONE // 3) == pytest.approx(values.sem())
    assert np.isnan(difference(copies[:3], copies[3:], ALONE // 3)["p"])


def test_the_difference_covers_zero_for_uneven_groups_that_span_the_classes():
    random, covered = np.random.default_rng(0), []
    for _ in range(300):
        groups = pd.Series(np.repeat(np.arange(20), random.integers(1, 10, 20)))
        scores, values = (pd.Series(random.normal(size=20)[groups] + random.normal(0, 0.4, len(groups))) for _ in "ab")
        sides = values[scores > scores.quantile(2 / 3)], values[scores < scores.quantile(1 / 3)]
        covered.append((difference(*sides, groups)["p"] > 0.05, stats.ttest_ind(*sides, equal_var=False).pvalue > 0.05))
    grouped, plain = np.mean(covered, axis=0)
    assert 0.91 < grouped < 0.99
    assert plain < 0.75


def test_a_random_class_holds_45_images_of_its_third_and_one_of_a_group():
    classes, groups = pd.Series(["low", "typical", "high"] * 120), pd.Series(np.arange(360) // 6)
    drawn = random_classes(classes, groups)
    assert drawn.shape == (1000, 3, 45)
    assert (drawn % 3 == [[2], [1], [0]]).all()
    assert (np.diff(np.sort(drawn // 6)) > 0).all()
    assert np.bincount(drawn.ravel()) == pytest.approx([375] * 360, rel=0.2)
    assert random_classes(classes[:270], groups[:270]) is None


def test_holm_as_worked_on_paper():
    np.testing.assert_allclose(holm(pd.Series([0.04, 0.01, np.nan, 0.03, 0.6])), [0.09, 0.04, np.nan, 0.09, 0.6])


def test_the_interval_over_splits_covers_the_truth_where_the_plain_one_does_not():
    random = np.random.default_rng(0)
    covered = []
    for images in random.normal(size=(400, 200)):  # 400 studies, in each of which the true mean is 0
        halves = pd.Series(random.permuted(np.tile(images, (25, 1)), axis=1)[:, :100].mean(axis=1))
        mean, low, high = mean_over_splits(halves, 200)
        covered.append((low < 0 < high, abs(mean) < stats.t.ppf(0.975, 24) * halves.sem()))
    corrected, plain = np.mean(covered, axis=0)
    assert 0.92 < corrected < 0.98
    assert plain < 0.5


def test_roc_congruency_equals_scikit_learns_area_at_full_resolution():
    points, observers = np.random.default_rng(0).normal(SIZE / 2, 28, (16, 2)), np.arange(16) % 4
    pixels = np.argwhere(np.ones(SIZE // 2)) * 2 + 1
    areas = []
    for observer in range(4):
        places = np.concatenate([points[observers == observer], pixels])
        density = sum(
            np.exp(-((places - other) ** 2).sum(axis=1) / (2 * 12**2)) for other in points[observers != observer]
        )
        areas.append(roc_auc_score(np.arange(len(places)) < 4, density))
    assert roc_congruency(points, observers, SIZE) == pytest.approx(np.mean(areas), abs=0.005)


def test_roc_congruency_runs_from_opposite_corners_through_chance_to_agreement():
    assert roc_congruency(np.array([[1.0, 1], [399, 199]]), np.arange(2), SIZE) < 0.01
    scattered = np.random.default_rng(0).uniform(0, SIZE, (600, 2))
    assert roc_congruency(scattered, np.arange(600) % 30, SIZE) == pytest.approx(0.5, abs=0.04)
    assert roc_congruency(np.full((5, 2), 70.0), np.arange(5), SIZE) > 0.999


def test_box_congruency_as_worked_on_paper():
    # The boxes are 200x100 and 400x100 of 400x200. Only one of three observers makes a third fixation.
    points = np.array([[0, 0], [200, 50], [100, 100], [0, 50], [400, 150], [5, 60], [7, 7]])
    assert box_congruency(points, np.array([1, 1, 1, 2, 2, 2, 3]), SIZE) == 1 - (0.25 + 0.5) / 2


def test_one_observer_has_no_congruency():
    points = np.array([[10.0, 10], [50, 50]])
    assert np.isnan(roc_congruency(points, np.zeros(2), SIZE))
    assert np.isnan(box_congruency(points, np.array([1, 2]), SIZE))
