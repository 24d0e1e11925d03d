"""The DataModule and the module in a user's Trainer, and a user's loss, optimiser, scheduler and callbacks in a run."""

import logging
from pathlib import Path

import hydra
import lightning
import numpy as np
import pytest
import torch
from hydra.core.global_hydra import GlobalHydra

import vimem
from vimem.train.blend import network_share

OWN_CODE = """
import lightning, torch
rates = []

def backwards(scores, targets, power):
    return (scores + targets).abs() ** power

class Rates(lightning.Callback):
    def on_train_epoch_start(self, trainer, module):
        rates.append((type(trainer.optimizers[0]).__name__, trainer.optimizers[0].param_groups[0]["lr"]))
"""


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_a_trainer_with_its_defaults_fits_tests_predicts_and_restores_the_whole_model(pictures, quick):
    pictures(count=60)
    data, trainer = vimem.ClipDataModule(quick, "data.folds=1"), lightning.Trainer(accelerator="cpu")
    trainer.fit(module := vimem.ViMemModule(data), data)
    [figures], [predicted] = trainer.test(module, data), trainer.predict(module, data)
    loaders = data.train_dataloader(), data.val_dataloader(), data.test_dataloader()
    files = [file for loader in loaders for batch in loader for file in batch["file"]]
    assert len(files) == len(set(files)) == 60 and trainer.current_epoch < 200

    own = vimem.train(quick, "data.folds=1", "trainer.max_epochs=1000")
    assert figures["test_spearman"] == pytest.approx(own.metrics["val_spearman"], abs=1e-6)
    module.save("mine.safetensors")
    scored = vimem.predict([f"set/{file}" for file in predicted["file"]], "mine.safetensors")
    for column in ("score", "low", "high"):
        np.testing.assert_allclose(scored[column], predicted[column], atol=1e-4)
    trainer.save_checkpoint("last.ckpt")
    restored = vimem.ViMemModule.load_from_checkpoint("last.ckpt", data=data, weights_only=True).eval()
    torch.testing.assert_close(restored(next(iter(data.test_dataloader()))), predicted["score"])


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_the_datamodule_serves_a_module_of_the_users(pictures, quick):
    class Linear(lightning.LightningModule):
        def __init__(self):
            super().__init__()
            self.layer = torch.nn.Linear(576, 1)

        def training_step(self, batch):
            return (self.predict_step(batch) - batch["target"]).square().mean()

        def predict_step(self, batch):
            return self.layer(batch["features"]["color_histogram"])[:, 0]

        def configure_optimizers(self):
            return torch.optim.Adam(self.parameters(), 1e-3)

    labels = pictures(count=60, split=["train"] * 40 + ["val"] * 5 + ["test"] * 15)
    data, trainer = vimem.ClipDataModule(quick), lightning.Trainer(accelerator="cpu", max_epochs=30, barebones=True)
    trainer.fit(module := Linear(), data)
    assert np.corrcoef(torch.cat(trainer.predict(module, data)), labels["score"][45:])[0, 1] > 0.7
    assert [file for batch in data.val_dataloader() for file in batch["file"]] == list(labels["file"][40:45])


def test_a_users_loss_optimiser_scheduler_and_callback_take_effect(pictures, quick):
    pictures()
    Path("own_training.py").write_text(OWN_CODE)
    own = {
        "model.loss._target_": "own_training.backwards",
        "+model.loss.power": 2,
        "model.optimiser._target_": torch.optim.RAdam,
    }
    own |= {"model.optimiser.lr": 0.01, "callbacks.rates._target_": "own_training.Rates", "model.batch_size": 4}
    own |= {"model.scheduler._target_": "torch.optim.lr_scheduler.ExponentialLR", "+model.scheduler.gamma": 0.5}
    own |= {"+callbacks.save._target_": "lightning.pytorch.callbacks.ModelCheckpoint"}
    run = vimem.train(quick, own, "model.kernel=false", "data.folds=1", "trainer.max_epochs=3")
    assert __import__("own_training").rates == [("RAdam", 0.01), ("RAdam", 0.005), ("RAdam", 0.0025)]
    assert run.metrics["val_spearman"] < -0.5 and list(run.folder.rglob("epoch=2*.ckpt"))


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("model.loss._target_=absent.loss", "No module named 'absent'"),
        ("model.loss._target_=torch.gt", "no gradient"),
        ("model.loss._target_=torch.outer", r"gave the shape \(8, 8\)"),
        ("model.optimiser._target_=torch.optim.Rprop", "'~model.optimiser.weight_decay'"),
        ("model.scheduler._target_=torch.optim.lr_scheduler.StepLR", "step_size"),
        ("+model.scheduler.gamma=0.5", "needs a _target_"),
        ("callbacks.x._target_=builtins.dict", "must be a Lightning callback"),
        ("plugins=[absent.py]", "no such plugin file"),
        ("seed=0,1", "needs the command"),
    ],
)
def test_what_cannot_be_built_is_refused_before_any_work(pictures, line, message):
    with pytest.raises(vimem.VimemError, match=message):
        vimem.train(line, "data.root=nowhere")
    assert not list(Path().iterdir())


def test_two_calls_agree_and_leave_the_callers_state_alone(pictures, quick):
    pictures("my set, (new)")
    settings = [*quick, "data.root=my set, (new)", "data.folds=1", "trainer.max_epochs=2"]
    with hydra.initialize_config_dir(str(Path().absolute()), version_base="1.3"), torch.inference_mode():
        callers, random, handlers = GlobalHydra.instance().hydra, torch.get_rng_state(), list(logging.root.handlers)
        first, second = (vimem.train(settings, folder="run") for _ in range(2))
        assert GlobalHydra.instance().hydra is callers and torch.equal(random, torch.get_rng_state())
    assert first.metrics == second.metrics and first.predictions.equals(second.predictions)
    assert logging.root.handlers == handlers and Path("run/earlier-runs/1/.hydra/config.yaml").exists()


@pytest.mark.parametrize(
    ("true", "expected", "share"), [(0, 0, 0), (0, 0.5, 0), (1, 0, 1), (0.3, 0, 0.3), (0.3, 0.5, 0.3)]
)
def test_the_networks_share_follows_clear_evidence_and_else_stays_as_expected(true, expected, share):
    steps, noise = np.random.default_rng(0).normal(size=(2, 400))
    assert network_share(steps, true * steps + 0.2 * noise, expected) == pytest.approx(share, abs=0.04)
    noise -= steps * (steps @ noise) / (steps @ steps)
    assert network_share(steps / 100, true * steps / 100 + noise, expected) == pytest.approx(expected)
    assert network_share(steps[:9], true * steps[:9], expected) == expected
