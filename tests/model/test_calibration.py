import numpy as np
import pytest
import torch
from scipy.stats import norm

from vimem.model.calibration import close_gap, ends, margins


def test_intervals_cover_nine_in_ten_for_high_and_low_scores_alike():
    rng = np.random.default_rng(0)
    scores = rng.normal(70, 10, 22_000)
    errors = -rng.gumbel(size=len(scores)) * 5 * np.exp(-0.03 * (scores - 70))  # skewed, and narrowing
    low, high = ends(torch.tensor(scores[2000:]), margins(scores[:2000], errors[:2000]))
    covered = (low.numpy() <= (scores + errors)[2000:]) & ((scores + errors)[2000:] <= high.numpy())
    for half in (scores[2000:] < 70, scores[2000:] >= 70):
        assert covered[half].mean() == pytest.approx(0.9, abs=0.025)


def test_the_close_gap_is_where_normal_errors_put_it():
    rng = np.random.default_rng(0)
    scores = rng.normal(0, 1, 5000)
    assert close_gap(scores, scores + rng.normal(0, 1, 5000)) == pytest.approx(norm.ppf(0.7) * 2**0.5, rel=0.1)


def test_every_pair_is_too_close_for_a_model_that_knows_nothing():
    scores, labels = np.random.default_rng(0).normal(size=(2, 2000)) * [[0.1], [1]]
    assert close_gap(scores, labels) > np.quantile(np.abs(scores[:1000] - scores[1000:]), 0.99)


@pytest.mark.parametrize("count", [1, 3, 9])
def test_a_few_errors_give_an_interval_that_is_still_wide_enough(count):
    covered = []
    for errors in np.random.default_rng(0).normal(size=(600, count + 1)):
        low, high = ends(torch.zeros(1), margins(np.zeros(count), errors[1:]))
        covered.append(low.item() <= errors[0] <= high.item())
    assert 0.87 < np.mean(covered) < 0.95
