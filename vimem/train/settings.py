"""Refuse a setting that cannot work, before any work is done."""

from inspect import signature

from lightning import Trainer
from omegaconf import DictConfig, OmegaConf

from vimem.errors import VimemError
from vimem.model.lightning import OPTIMISERS

COUNTS = {"seed": 0, "data.folds": 1, "model.batch_size": 1, "model.patience": 1, "trainer.max_epochs": 1}
SHARES = ("data.val_fraction", "data.inner_fraction", "model.dropout", "model.masking")
SWITCHES = ("refit", "data.grouped", "model.kernel", "model.use_short_term", "model.weigh_by_responses")


def check_settings(config: DictConfig) -> None:
    def require(key: str, holds: bool, wanted: str) -> None:
        if not holds:
            raise VimemError(f"{key}={OmegaConf.select(config, key)}: it must be {wanted}")

    trainer, model = config.trainer, config.model
    if trainer.devices not in (1, "auto") or trainer.get("num_nodes", 1) != 1:
        raise VimemError(
            f"trainer.devices={trainer.devices}: one run is too short to gain from several GPUs. Give each GPU its own "
            "trials instead: a sweep with hydra/launcher=submitit_slurm, or a process each with CUDA_VISIBLE_DEVICES."
        )
    if unknown := sorted(trainer.keys() - signature(Trainer).parameters.keys()):
        raise VimemError(f"trainer.{unknown[0]} is not an argument of lightning.Trainer")
    for key, least in COUNTS.items():
        value = OmegaConf.select(config, key)
        require(key, type(value) is int and least <= value < 2**31, f"a whole number from {least} up")
    for key in SHARES:
        value = OmegaConf.select(config, key)
        require(key, type(value) in (int, float) and 0 <= value < 1, "at least 0 and under 1")
    for key in SWITCHES:
        require(key, type(OmegaConf.select(config, key)) is bool, "true or false")
    widths = model.hidden or []
    is_list = widths == [] or OmegaConf.is_list(widths)
    require("model.hidden", is_list and all(type(width) is int and width > 0 for width in widths), "a list of widths")
    require("model.kernel", model.kernel or bool(widths), "true when there are no model.hidden layers")
    require("model.optimiser.name", model.optimiser.name in OPTIMISERS, " or ".join(OPTIMISERS))
    require("model.optimiser.lr", type(model.optimiser.lr) in (int, float) and model.optimiser.lr > 0, "above 0")
