import numpy as np
import pytest
import torch
from sklearn.linear_model import RidgeCV

from vimem.model.inputs import Inputs
from vimem.model.ridge import PENALTIES, fit_ridge


@pytest.mark.parametrize("rows", [30, 200])
def test_it_is_ridge_cv_on_the_feature_that_helps(rows):
    torch.manual_seed(0)
    points = Inputs({"noise": torch.randn(rows + 50, 20), "useful": torch.randn(rows + 50, 8) @ torch.randn(8, 49)}, {})
    x = points.values["useful"] / 7
    labels = 5 + x[:, 0] + 0.05 * torch.randn(rows + 50)
    ridge = fit_ridge(points[:rows], labels[:rows])
    assert ridge.names == ["useful"]
    expected = RidgeCV(PENALTIES.numpy()).fit(x[:rows].double(), labels[:rows]).predict(x[rows:])
    np.testing.assert_allclose(ridge.predict(points[rows:]), expected, atol=1e-3)
