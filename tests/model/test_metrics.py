import numpy as np
import pytest
from scipy import stats

from vimem.model.metrics import METRICS, compare, measure, why_no_interval

rng = np.random.default_rng(0)
TRUTH = rng.normal(size=200).round(1)  # with ties, as real labels have
GOOD, POOR = (TRUTH + rng.normal(0, noise, 200).round(1) for noise in (0.7, 2.0))


def spearman(x, y, axis=-1):
    return stats.pearsonr(stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis), axis=axis).statistic


def test_values_and_intervals_agree_with_scipys_bootstrap():
    result = measure(TRUTH, GOOD)
    references = {
        "spearman": spearman,
        "pearson": lambda x, y, axis=-1: stats.pearsonr(x, y, axis=axis).statistic,
        "mse": lambda x, y, axis=-1: np.mean((x - y) ** 2, axis=axis),
    }
    assert result["spearman"] == pytest.approx(stats.spearmanr(TRUTH, GOOD).statistic)
    for name, statistic in references.items():
        low, high = stats.bootstrap(
            (TRUTH, GOOD), statistic, paired=True, method="percentile", n_resamples=2000, rng=0
        ).confidence_interval
        assert result[name] == pytest.approx(statistic(TRUTH, GOOD))
        assert [result[f"{name}_low"], result[f"{name}_high"]] == pytest.approx([low, high], abs=0.12 * (high - low))


def test_copies_of_a_clip_in_one_group_add_no_certainty():
    truth, predicted, groups = (np.repeat(values, 5) for values in (TRUTH, GOOD, np.arange(200)))
    assert measure(truth, predicted, groups) == pytest.approx(measure(TRUTH, GOOD))
    assert measure(truth, predicted)["spearman_low"] > measure(TRUTH, GOOD)["spearman_low"] + 0.02


@pytest.mark.parametrize("groups", [np.arange(19), np.arange(200) % 9, np.zeros(200)])
def test_too_few_clips_or_groups_get_figures_and_no_interval(groups):
    truth, good, poor = (values[: len(groups)] for values in (TRUTH, GOOD, POOR))
    for result in (measure(truth, good, groups), compare(truth, good, poor, groups)):
        assert {name for name, value in result.items() if np.isfinite(value)} == set(METRICS)
    assert why_no_interval(groups).startswith("an interval takes")


@pytest.mark.filterwarnings("error")
def test_constant_and_perfect_predictions_get_no_interval_of_zero_width():
    for predicted, expected in ((np.full(200, 0.1), 0), (TRUTH, 1)):
        result = measure(TRUTH, predicted)
        assert [result["spearman"], result["pearson"]] == pytest.approx([expected] * 2)
        assert np.isnan([result["spearman_low"], result["pearson_high"]]).all()
    assert np.isnan(measure(np.ones(200), GOOD)["spearman"])


def test_folds_are_measured_within_and_not_pooled():
    folds = np.arange(200) % 5
    by_fold = [spearman(TRUTH[folds == fold], GOOD[folds == fold].round(1)) for fold in range(5)]
    assert measure(TRUTH, GOOD.round(1) + 10 * folds, folds=folds)["spearman"] == pytest.approx(np.mean(by_fold))
    training_means = np.array([TRUTH[folds != fold].mean() for fold in folds])
    assert measure(TRUTH, training_means, folds=folds)["spearman"] == 0 > measure(TRUTH, training_means)["spearman"]


def test_a_fold_of_equal_labels_does_not_dilute_the_rest():
    truth, predicted, folds = np.r_[TRUTH, [1] * 50], np.r_[GOOD, POOR[:50]], np.arange(250) // 200
    assert measure(truth, predicted, folds=folds)["spearman"] == pytest.approx(spearman(TRUTH, GOOD))


def test_many_clips_get_the_interval_that_theory_gives():
    truth, noise = np.random.default_rng(0).normal(size=(2, 3000))
    result = measure(truth, noise)
    assert result["spearman_high"] - result["spearman_low"] == pytest.approx(2 * 1.96 / 3000**0.5, rel=0.08)


def test_the_scale_does_not_matter():
    assert measure(1e-12 * TRUTH, 1e6 + GOOD)["pearson"] == pytest.approx(measure(TRUTH, GOOD)["pearson"])


def test_a_missing_prediction_is_refused():
    with pytest.raises(ValueError, match="finite"):
        measure([1, 2, 3], [1, np.nan, 3])


def test_the_paired_test_finds_a_real_gap_and_no_other():
    better = compare(TRUTH, GOOD, POOR)
    assert better["spearman"] == pytest.approx(spearman(TRUTH, GOOD) - spearman(TRUTH, POOR))
    assert better["spearman_low"] > 0 > better["mse_high"]
    assert better["spearman_p"] < 0.01
    assert compare(TRUTH, GOOD, GOOD)["spearman_p"] == 1
    assert compare(TRUTH, GOOD, GOOD + np.random.default_rng(1).normal(0, 0.01, 200))["spearman_p"] > 0.05


def test_pairing_finds_a_gap_that_the_separate_intervals_hide():
    closer = GOOD + 0.05 * (TRUTH - GOOD)
    assert measure(TRUTH, closer)["pearson_low"] < measure(TRUTH, GOOD)["pearson"]
    assert compare(TRUTH, closer, GOOD)["pearson_p"] < 0.01
