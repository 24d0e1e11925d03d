"""Fine-tuning CLIP's last block, on generated pictures."""

from pathlib import Path

import numpy as np
import pytest

import vimem

SMALL = [
    "experiment=finetune",
    "model.finetune.blocks=1",
    "model.kernel=false",
    "data.folds=1",
    "data.inner_fraction=0.2",
]
SMALL += ["model.batch_size=8", "trainer.max_epochs=3", "+trainer.precision=32-true"]


def adapters(run):
    arrays = vimem.load_model(run).file.arrays
    return np.concatenate(
        [arrays[name].ravel() for name in sorted(arrays) if name.endswith((".up", "finetune.slopes"))]
    )


@pytest.fixture
def settings(pictures, quick):
    pictures(count=25)  # 16 to learn from, which two processes share evenly
    return [*SMALL, *quick]


def test_the_adapters_learn_are_all_that_is_stored_and_merge_to_the_same_scores(settings, monkeypatch):
    monkeypatch.setenv("VIMEM_FLOAT32", "1")
    run = vimem.train(settings)
    assert run.metrics["val_spearman"] > 0.6 and run.metrics["network_share"] == 1
    assert all(array.any() for name, array in run.model.file.arrays.items() if name.endswith(".up"))
    assert sum(array.nbytes for name, array in run.model.file.arrays.items() if name.startswith("finetune.")) < 250_000
    files = [f"set/{file}" for file in run.predictions["file"]]
    np.testing.assert_allclose(vimem.predict(files, run.model)["score"], run.predictions["score"], atol=5e-4)
    result = run.model.predict(files[0])
    assert result.score == pytest.approx(run.predictions["score"][0], abs=5e-4) and result.regions.any()

    mixed = vimem.train(
        settings, "trainer.precision=bf16-mixed", "trainer.max_epochs=1", "+trainer.limit_train_batches=1"
    )
    assert np.isfinite(mixed.predictions["score"]).all() and adapters(mixed.folder).any()


def test_two_processes_equal_one_and_write_one_run(settings):
    vimem.train(settings, folder="one")
    vimem.train(settings, "logger=[csv]", "trainer.devices=2", folder="two")
    assert {path.name for path in Path("two").iterdir()} == {path.name for path in Path("one").iterdir()} | {"csv"}
    assert Path("two/train.log").read_text().count("Fitting on") == len(list(Path("two").rglob("metrics.csv"))) == 1
    assert np.corrcoef(adapters("one"), adapters("two"))[0, 1] > 0.9999
