"""What held-out errors say about how far a score can be trusted."""

import numpy as np
import torch
from torch import Tensor

COVERAGE = 0.9
RIGHT_ORDER = 0.7
PRIOR_CLIPS = 100
MIN_ERRORS = 19  # the fewest whose range holds one more error 90% of the time


def margins(scores: np.ndarray, errors: np.ndarray) -> Tensor:
    """A 90% interval from held-out scores and their (label - score) errors, as the five numbers that `ends` reads.

    People agree more about the most memorable clips than about the rest, so the width may change with the score.
    """
    centre, deviation = scores.mean(), scores.std() or 1.0
    standard = (scores - centre) / deviation
    # The least-squares growth of the error's size per deviation, drawn toward none where clips are few.
    growth = standard @ np.abs(errors) / (len(errors) + PRIOR_CLIPS) / (np.abs(errors).mean() or 1.0)
    widths = _widths(torch.tensor(standard), torch.tensor(growth)).numpy()
    tail = (1 - COVERAGE) / 2
    # Weibull's positions, k / (n + 1), are the chance that one more error falls below the kth of n.
    low, high = np.quantile(errors / widths, [tail, 1 - tail], method="weibull")
    if len(errors) < MIN_ERRORS:  # even their extremes fall short, so take the errors to be normal
        from scipy.special import stdtrit

        reach = stdtrit(len(errors), 1 - tail) * np.sqrt(np.mean(np.square(errors / widths)))
        low, high = min(low, -reach), max(high, reach)
    return torch.tensor([min(low, 0), max(high, 0), centre, deviation, growth], dtype=torch.float32)


def ends(scores: Tensor, margins: Tensor) -> tuple[Tensor, Tensor]:
    """The low and high ends of the interval, for (...) scores and (..., 5) or (5,) margins."""
    low, high, centre, deviation, growth = margins.unbind(-1)
    widths = _widths((scores - centre) / deviation, growth)
    return scores + low * widths, scores + high * widths


def _widths(standard_scores: Tensor, growth: Tensor) -> Tensor:
    return (growth * standard_scores.clamp(-2.5, 2.5)).exp()


def close_gap(scores: np.ndarray, labels: np.ndarray) -> float:
    """The gap in score below which held-out pairs come out in the right order less than 70% of the time."""
    from sklearn.isotonic import IsotonicRegression

    first, second = np.random.default_rng(0).integers(len(scores), size=(2, 200_000))
    differ = labels[first] != labels[second]
    gaps, true_gaps = (scores[first] - scores[second])[differ], (labels[first] - labels[second])[differ]
    order = np.abs(gaps).argsort()
    right = IsotonicRegression().fit_transform(np.abs(gaps)[order], (gaps * true_gaps > 0)[order])
    trusted = np.abs(gaps)[order][right >= RIGHT_ORDER]
    return float(trusted[0] if len(trusted) else np.ptp(labels))  # with no trusted gap, every pair is too close
