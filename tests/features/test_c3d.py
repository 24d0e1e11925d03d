"""Both ports of C3D, with random weights in the layouts of their files."""

import numpy as np
import pytest
import torch

from tests.clips import pan
from vimem.backbones.c3d import C3dNetwork
from vimem.backbones.own_weights import digest_of
from vimem.errors import VimemError
from vimem.features.c3d import C3d

NUMBERED = [*(f"features.{at}" for at in (0, 3, 6, 8, 11, 13, 16, 18)), *(f"classifier.{at}" for at in (0, 3, 6))]


@pytest.fixture(scope="module")
def state():
    """A tensor repeats one random slice, which keeps the files small."""
    with torch.device("meta"):
        shapes = {name: tensor.shape for name, tensor in C3dNetwork(487).state_dict().items()}
    generator = torch.Generator().manual_seed(0)
    return {name: torch.rand(shape[1:], generator=generator).expand(shape) for name, shape in shapes.items()}


def numbered(state):
    names = [f"{layer}.{kind}" for layer in NUMBERED for kind in ("weight", "bias")]
    return dict(zip(names, state.values(), strict=True))


def first_input(feature, run_feature, photos, monkeypatch):
    """What the network is given, as (16, 112, 112, 3), and the frames in RGB."""
    monkeypatch.setenv("VIMEM_FLOAT32", "1")
    monkeypatch.setattr(C3dNetwork, "forward", lambda self, clips: clips.permute(0, 2, 3, 4, 1))
    return run_feature(feature, np.stack(pan(photos["rocket"], 24)))


@pytest.mark.parametrize(
    ("layout", "is_rgb"),
    [
        pytest.param(dict, True, id="DavideA"),
        pytest.param(numbered, False, id="jfzhang95, pretrained"),
        pytest.param(
            lambda state: {"epoch": 9, "state_dict": state, "opt_dict": {}}, False, id="jfzhang95, checkpoint"
        ),
        pytest.param(lambda state: {"state_dict": {f"module.{k}": v for k, v in state.items()}}, False, id="on 2 GPUs"),
    ],
)
def test_each_port_gets_its_own_preprocessing(state, layout, is_rgb, run_feature, photos, tmp_path, monkeypatch):
    torch.save(layout(state), tmp_path / "c3d.pickle", _use_new_zipfile_serialization=False)
    restored = C3d(**C3d(str(tmp_path / "c3d.pickle")).settings())
    given, frames = first_input(restored, run_feature, photos, monkeypatch)
    np.testing.assert_array_equal(given, frames if is_rgb else frames[..., ::-1] - (90, 98, 102))
    assert all(torch.equal(tensor[0], state[name][0]) for name, tensor in restored.network.state_dict().items())


def test_a_model_file_without_the_setting_keeps_bgr(state, run_feature, photos, tmp_path, monkeypatch):
    torch.save(state, weights := str(tmp_path / "c3d.pickle"))
    for feature in (C3d(weights, digest_of(weights)), C3d(weights, preprocessing="bgr")):
        given, frames = first_input(feature, run_feature, photos, monkeypatch)
        np.testing.assert_array_equal(given, frames[..., ::-1] - (90, 98, 102))
        assert feature.cache_key != C3d(weights).cache_key


def test_other_weights_or_preprocessing_are_refused_at_once(state, tmp_path):
    torch.save({"conv1.weight": state["conv1.weight"]}, weights := str(tmp_path / "other.pth"))
    with pytest.raises(VimemError, match=r"(?s)other\.pth does not hold the expected weights.*conv1\.bias"):
        C3d(weights)
    with pytest.raises(VimemError, match="must be rgb or bgr"):
        C3d(weights, preprocessing="yuv")
