"""Run Lightning's trainer on the forked network."""

import logging
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from hydra.utils import instantiate
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import EarlyStopping, ModelCheckpoint
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from omegaconf import OmegaConf

from vimem.errors import VimemError
from vimem.model.lightning import ViMemModule
from vimem.model.net import ViMemNet
from vimem.output import whole_file
from vimem.progress import progress
from vimem.train import UNFINISHED
from vimem.train.datamodule import ClipDataModule


def train_dense(net: ViMemNet, data: ClipDataModule, folder: Path, name: str) -> pd.DataFrame:
    """Train until the inner split stops improving, going on from a checkpoint if there is one. Returns the curve."""
    config, device = data.config, data.device
    optimiser: Any = OmegaConf.to_container(config.model.optimiser, resolve=True)
    module = ViMemModule(net, optimiser, config.model.masking, config.seed)
    checkpoints = ModelCheckpoint(folder / UNFINISHED, name, enable_version_counter=False)
    saved = folder / UNFINISHED / f"{name}.ckpt"
    stopping = EarlyStopping("inner_loss", patience=config.model.patience, strict=False)
    for logger in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(logger).setLevel(logging.WARNING)
    logging.getLogger("lightning.pytorch.profilers").setLevel(logging.INFO)  # where trainer.profiler reports
    with warnings.catch_warnings(), progress(None, "Training", config.trainer.max_epochs, "epoch") as bar:
        warnings.filterwarnings("ignore", module="lightning")  # advice on DataLoaders and folders that does not apply
        settings = {
            **config.trainer,
            "accelerator": device.type,
            "devices": [device.index or 0] if device.type == "cuda" else 1,
        }
        trainer = Trainer(
            **settings,
            logger=[
                instantiate(logger, save_dir=str(folder), version=name) for logger in config.get("logger", {}).values()
            ]
            or False,
            callbacks=[stopping, checkpoints, _EachEpoch(bar, stopping)],
            plugins=[_WholeCheckpoints(), LightningEnvironment()],  # one process, even inside a Slurm job
            enable_progress_bar=False,
            enable_model_summary=False,
            num_sanity_val_steps=0,
        )
        try:
            with _thread_write_errors_hidden():
                trainer.fit(module, datamodule=data, ckpt_path=saved if saved.exists() else None, weights_only=True)
        except SystemExit:  # how Lightning answers Ctrl-C, and also SIGTERM, for which its status is 0
            raise KeyboardInterrupt from None
        except OSError as error:  # the loggers do not name their files
            raise VimemError(f"cannot write to {folder}: {error.strerror or error}") from error
        except MisconfigurationException as error:  # such as a share of the batches that comes to none
            raise VimemError(f"the trainer's settings do not suit this data set: {error}") from error
    if not module.best:
        raise VimemError("training ended before its first validation; raise trainer.max_steps or trainer.max_time")
    module.dense.load_state_dict(module.best)
    return pd.DataFrame(module.curve)


@contextmanager
def _thread_write_errors_hidden() -> Iterator[None]:
    """On a full disk, TensorBoard's thread prints a traceback as well as passing its error on to the fit."""
    show = threading.excepthook
    threading.excepthook = lambda failure: None if issubclass(failure.exc_type, OSError) else show(failure)
    try:
        yield
    finally:
        threading.excepthook = show


class _WholeCheckpoints(TorchCheckpointIO):
    """Lightning drafts a checkpoint in the system's temporary folder, from where moving it is not atomic."""

    def save_checkpoint(self, checkpoint: dict[str, Any], path: Any, storage_options: Any = None) -> None:
        torch.save(checkpoint, buffer := BytesIO())
        Path(path).parent.mkdir(exist_ok=True)
        with whole_file(Path(path)) as draft:
            draft.write_bytes(buffer.getbuffer())


class _EachEpoch(Callback):
    def __init__(self, bar: Any, stopping: EarlyStopping) -> None:
        self.bar, self.stopping = bar, stopping

    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        trainer.should_stop = self.stopping.wait_count >= self.stopping.patience  # a resumed fit that had ended

    def on_train_epoch_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.update()
