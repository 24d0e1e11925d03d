import numpy as np
import pytest
import torch
from sklearn.linear_model import Ridge, RidgeCV
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict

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


def test_its_error_is_that_of_leaving_each_group_out():
    torch.manual_seed(0)
    groups = torch.randint(15, (40,))
    x, labels = torch.randn(15, 16)[groups] + 0.1 * torch.randn(40, 16), torch.randn(15)[groups]
    data = {"X": x.double().numpy() / 4, "y": labels.numpy(), "groups": groups.numpy(), "cv": LeaveOneGroupOut()}
    errors = [(cross_val_predict(Ridge(penalty), **data) - data["y"]) ** 2 for penalty in PENALTIES.tolist()]
    assert fit_ridge(Inputs({"x": x}, {}), labels, groups).error == pytest.approx(np.mean(errors, 1).min(), rel=1e-3)
