"""The GPU gives the CPU's results. These skip without one."""

import numpy as np
import pytest
import torch

import vimem
from vimem.extraction.compute import compute
from vimem.features.catalogue import FEATURES

pytestmark = pytest.mark.cuda


@pytest.mark.parametrize("model", ["default", "accurate"])
def test_scores_agree(clips, tmp_path, monkeypatch, model):
    scores = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("VIMEM_CACHE", str(tmp_path / device))
        scores.append(vimem.predict(clips, vimem.load_model(model, device, exact=True))["score"])
    np.testing.assert_allclose(*scores, atol=0.005)


@pytest.mark.parametrize(
    "name", ["hog", "hmp", "color_histogram", "inception", "embedding", "sequence", "optical_flow", "attention"]
)
def test_features_agree(clips, name):
    values = [
        next(compute([clips / "coffee.mp4"], {name: FEATURES[name]()}, torch.device(device)))[1].values[name].ravel()
        for device in ("cpu", "cuda")
    ]
    assert np.corrcoef(*values)[0, 1] > 0.995


def test_a_model_trained_on_the_gpu_learns_and_explains_itself_on_both(compose, demo, tmp_path):
    from vimem.train.run import train

    assert train(compose("trainer.accelerator=cuda"), tmp_path, [])["val_spearman"] > 0.9
    cpu, cuda = (
        vimem.load_model(tmp_path, device, exact=True).predict(demo / "dev-set/sources/video1.webm", "a dog")
        for device in ("cpu", "cuda")
    )
    np.testing.assert_allclose(cpu.frame_scores, cuda.frame_scores, atol=0.005)


def test_fine_tuning_in_mixed_precision_learns_and_predicts_alike_on_both(short_demo, tmp_path):
    settings = [f"data.root={short_demo}", "~features.captions", "~features.text", "model.kernel=false", "data.folds=1"]
    run = vimem.train("experiment=finetune", "trainer.accelerator=cuda", settings, folder=tmp_path)
    clips = [short_demo / "dev-set/sources" / file for file in run.predictions["file"]]
    assert run.metrics["val_spearman"] > 0.4
    for device in ("cpu", "cuda"):
        np.testing.assert_allclose(
            vimem.predict(clips, vimem.load_model(tmp_path, device, exact=True))["score"],
            run.predictions["score"],
            atol=0.01,
        )


def test_a_small_gpu_gets_smaller_batches(demo, empty_cache):
    model = vimem.load_model(device="cuda")
    vimem.predict(demo / "dev-set/sources/video1.webm", model)
    torch.cuda.empty_cache()
    allowed_bytes = torch.cuda.memory_reserved() + 120e6
    torch.cuda.set_per_process_memory_fraction(allowed_bytes / torch.cuda.get_device_properties(0).total_memory)
    try:
        assert vimem.predict(demo / "dev-set/sources", model)["score"].notna().all()
    finally:
        torch.cuda.set_per_process_memory_fraction(1.0)
    assert torch.cuda.memory_stats()["num_ooms"] > 0
