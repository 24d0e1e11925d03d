"""Every setting either takes effect or is refused."""

import pytest

from vimem.errors import VimemError
from vimem.packaged import CONF
from vimem.train.settings import check_settings


@pytest.mark.parametrize(
    "path", sorted(CONF.glob("[demt]*/*.yaml")), ids=lambda path: f"{path.parent.name}={path.stem}"
)
def test_every_config_composes(compose, path):
    config = compose(f"{path.parent.name}={path.stem}")
    check_settings(config)
    assert "saliency" in config.features


def test_the_papers_three_models_have_its_three_groups(compose):
    first = {"c3d", "color_histogram", "inception", "saliency", "captions"}
    for name, more in {"paper_g1": set(), "paper_g1_g2": {"frame_memorability"}, "paper": {"hmp", "hog"}}.items():
        assert set(compose(f"experiment={name}").features) == first | more


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("data.root=nowhere", "nowhere"),
        ("data.root=''", "data.root is empty"),
        ("data=csv", "data.root=DIR"),
        ("trainer.devices=2", "too short to gain from several GPUs"),
        ("data.folds=0", "whole number"),
        ("model.masking=2", "under 1"),
        ("model.hidden=5", "list of widths"),
        ("+features.hogg.pca=3", "no feature called hogg"),
        ("+features.hog.cells=3", "does not take"),
        ("features.hog.pca=-1", "whole number"),
        ("+trainer.epochs=3", "trainer.epochs"),
        ("features.c3d.weights=absent.pt", "absent.pt"),
    ],
)
def test_a_mistake_is_refused_with_its_cause(train, override, message):
    with pytest.raises(VimemError, match=message):
        train(override)
