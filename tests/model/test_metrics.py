import numpy as np
import pytest
from scipy import stats

from vimem.model.metrics import compare, measure

rng = np.random.default_rng(0)
TRUTH = rng.normal(size=200).round(1)  # with ties, as real labels have
GOOD, POOR = (TRUTH + rng.normal(0, noise, 200).round(1) for noise in (0.7, 2.0))


def spearman(x, y, axis=-1):
    return stats.pearsonr(stats.rankdata(x, axis=axis), stats.rankdata(y, axis=axis), axis=axis).statistic


def test_values_and_intervals_agree_with_scipy():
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
        assert [result[f"{name}_low"], result[f"{name}_high"]] == pytest.approx([low, high], abs=0.1 * (high - low))


def test_copies_of_a_clip_in_one_group_add_no_certainty():
    truth, predicted, groups = (np.repeat(values, 5) for values in (TRUTH, GOOD, np.arange(200)))
    assert measure(truth, predicted, groups) == pytest.approx(measure(TRUTH, GOOD))
    assert measure(truth, predicted)["spearman_low"] > measure(TRUTH, GOOD)["spearman_low"] + 0.02


def test_one_group_does_not_shrink_the_interval_to_nothing():
    assert measure(TRUTH, GOOD, np.zeros(200)) == measure(TRUTH, GOOD)


@pytest.mark.filterwarnings("error")
def test_a_constant_prediction_has_no_correlation():
    result = measure(TRUTH, np.full(200, 0.1))
    assert {value for name, value in result.items() if "mse" not in name} == {0}
    assert np.isfinite(list(measure([1, 2], [3, 5]).values())).all()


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
