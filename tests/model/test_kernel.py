"""The Gaussian process, on generated vectors."""

import numpy as np
import pytest
import torch

from vimem.model import kernel_fit
from vimem.model.architecture import Architecture
from vimem.model.inputs import Inputs
from vimem.model.kernel import GaussianProcess
from vimem.model.kernel_fit import Labels, Settings, fit_kernel
from vimem.model.metrics import spearman

ROWS = 300


@pytest.fixture
def world():
    """Training and test rows of a useful feature and a useless one, and the truth."""
    torch.manual_seed(0)
    values = {"useful": torch.randn(3 * ROWS, 12).half().float(), "noise": torch.randn(3 * ROWS, 100).half().float()}
    truth = values["useful"].sum(1) / 4 + values["useful"][:, 0].square() / 3
    return values, (truth - truth.mean()) / truth.std()


def fitted(values, score, helper=None, responses=None, group=None):
    """Returns scores for the rows after the first ROWS, the held-out scores of those, and the model."""
    points, ones = Inputs(values, {}), torch.ones(ROWS)
    process = GaussianProcess(
        Architecture({name: value.shape[1] for name, value in values.items()}, {}, [], 0, None, 0, ROWS)
    )
    labels = Labels(
        score[:ROWS],
        helper,
        ones if responses is None else responses,
        ones,
        torch.arange(ROWS) if group is None else group,
    )
    held_out = fit_kernel(process, 0, 0, points[:ROWS], labels)
    return process(points[ROWS:], torch.zeros(len(points) - ROWS, dtype=torch.long))[:, 0], held_out, process


def noisy(truth, deviation):
    return truth[:ROWS] + deviation * torch.randn(ROWS)


def test_it_is_scikit_learns_gaussian_process_and_leaves_groups_out_exactly(world, monkeypatch):
    from sklearn.gaussian_process import GaussianProcessRegressor
    from sklearn.gaussian_process.kernels import RBF, ConstantKernel

    settings = Settings(torch.tensor([2.0]), torch.tensor([0.5]), torch.tensor([0.2, 0.099, 0.0]))
    monkeypatch.setattr(kernel_fit, "search_settings", lambda *_: settings)
    x, y, group = world[0]["useful"], noisy(world[1], 0.5), torch.arange(ROWS) // 3
    scores, held_out, _ = fitted({"useful": x}, y, group=group)

    reference = GaussianProcessRegressor(ConstantKernel(1) + 2 * RBF(12**0.5), alpha=0.3, optimizer=None)
    np.testing.assert_allclose(scores, reference.fit(x[:ROWS], y).predict(x[ROWS:]), atol=2e-3)
    np.testing.assert_allclose(held_out[:3], reference.fit(x[3:ROWS], y[3:]).predict(x[:3]), atol=2e-3)


def test_a_feature_of_pure_noise_costs_under_a_hundredth(world):
    values, truth = world
    labels = noisy(truth, 0.7)
    alone, beside = (spearman(truth[ROWS:], fitted(some, labels)[0]) for some in ({"useful": values["useful"]}, values))
    assert alone > 0.85 and beside > alone - 0.01


def test_another_tasks_labels_help_where_they_are_related_and_not_otherwise(world):
    values, truth = world
    labels = noisy(truth, 1.5) / 1.8
    alone, related, unrelated = (
        spearman(truth[ROWS:], fitted(values, labels, helper)[0])
        for helper in (None, noisy(truth, 0.4), torch.randn(ROWS))
    )
    assert related > alone + 0.05 and unrelated > alone - 0.05


def test_labels_from_more_people_count_for_more(world):
    values, truth = world
    responses = torch.tensor([0.1, 1.9]).repeat(ROWS // 2)
    labels = noisy(truth, 0.45 / responses.sqrt())
    plain, weighed = (spearman(truth[ROWS:], fitted(values, labels, None, counts)[0]) for counts in (None, responses))
    assert weighed > plain + 0.02


def test_a_set_too_large_for_one_solve_is_solved_in_parts(world, monkeypatch):
    monkeypatch.setattr(kernel_fit, "EXACT_ROWS", 150)
    monkeypatch.setattr(kernel_fit, "SEARCH_ROWS", 100)
    scores = fitted(world[0], noisy(world[1], 0.3))[0]
    assert spearman(world[1][ROWS:], scores) > 0.85 and np.polyfit(scores, world[1][ROWS:], 1)[0] == pytest.approx(
        1, abs=0.25
    )


@pytest.mark.parametrize("masked", [False, True])
def test_the_likelihoods_gradient_is_autograds(masked):
    torch.manual_seed(0)
    vectors, (prior, target) = torch.randn(2, 30, 4).double(), torch.randn(2, 30).double()
    labels = Labels(
        target, None, 0.5 + torch.rand(30).double(), 1.0 + torch.randint(2, (30,)).double(), torch.arange(30) // 3
    )
    squared, there = torch.cdist(vectors, vectors) ** 2 / 4, (torch.rand(2, 30) > 0.3) | (not masked)
    both, logs = there[:, :, None] & there[:, None], (torch.randn(7).double() / 2).requires_grad_()

    amplitudes, gammas, (own, few, shared) = logs.exp().split([2, 2, 3])
    covariance = (amplitudes[:, None, None] * (-gammas[:, None, None] * squared).exp() * both).sum(0)
    covariance = covariance + 1 + 0.1 * prior.outer(prior) + shared * (labels.group[:, None] == labels.group)
    covariance = covariance + torch.diag(labels.windows * (own + few / labels.responses) + 1e-3)
    (-torch.distributions.MultivariateNormal(0 * target, covariance).log_prob(target)).backward()
    gradient = kernel_fit.likelihood_gradient(logs.detach(), squared, both if masked else None, prior, target, labels)
    torch.testing.assert_close(gradient, logs.grad)
