"""Fit one ViMemNet with Lightning's Trainer, as a run does."""

import logging
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from io import BytesIO
from pathlib import Path
from typing import Any

import joblib
import numpy as np
import torch
from hydra.utils import instantiate
from lightning import Callback, LightningModule, Trainer
from lightning.pytorch.callbacks import ModelCheckpoint, ProgressBar
from lightning.pytorch.plugins import TorchCheckpointIO
from lightning.pytorch.plugins.environments import (
    ClusterEnvironment,
    LightningEnvironment,
    SLURMEnvironment,
    TorchElasticEnvironment,
)
from lightning.pytorch.strategies import DDPStrategy
from lightning.pytorch.utilities.exceptions import MisconfigurationException
from omegaconf import DictConfig
from torch.multiprocessing import ProcessRaisedException

from vimem.device import network_dtype
from vimem.errors import VimemError
from vimem.output import whole_file
from vimem.progress import progress
from vimem.train import UNFINISHED
from vimem.train.datamodule import ClipDataModule
from vimem.train.dataset import Dataset
from vimem.train.module import ViMemModule
from vimem.train.settings import process_count

PRECISIONS = {torch.float32: "32-true", torch.bfloat16: "bf16-mixed", torch.float16: "16-mixed"}


def fit(dataset: Dataset, training: np.ndarray, folder: Path, name: str, resume: bool = True) -> ViMemModule:
    """Fit one model on these clips. Its logs and its checkpoint for resuming go under `folder`, as `name`."""
    module = ViMemModule(ClipDataModule.of(dataset, training))
    if not module.net.has_network:
        module.complete(dataset.device)
        return module
    module.val_name, saved = "inner", folder / UNFINISHED / f"{name}.ckpt"
    try:
        with _lightning_quiet(), _thread_write_errors_hidden():
            trainer = _trainer(dataset, folder, name)
            trainer.fit(module, module.data, ckpt_path=saved if resume and saved.exists() else None, weights_only=True)
    except SystemExit:  # how Lightning answers Ctrl-C, and also SIGTERM, for which its status is 0
        raise KeyboardInterrupt from None
    except OSError as error:  # the loggers do not name their files
        raise VimemError(f"cannot write to {folder}: {error.strerror or error}") from error
    except MisconfigurationException as error:  # such as a share of the batches that comes to none
        raise VimemError(f"the trainer's settings do not suit this data set: {error}") from error
    except ProcessRaisedException as error:  # it comes as the text of a traceback
        if not (message := str(error).partition(f"{VimemError.__module__}.VimemError: ")[2].strip()):
            raise
        raise VimemError(message) from error
    if not module.curve:
        raise VimemError("training ended before its first validation; raise trainer.max_steps or trainer.max_time")
    return module.to(dataset.device).eval()


def is_first_process(config: DictConfig) -> bool:
    """False where torchrun, srun or the user has started this command on another rank or node of one run."""
    if not _is_distributed(config):
        return True
    cluster = _cluster()
    return not (cluster.node_rank() or (cluster.creates_processes_externally and cluster.local_rank()))


def _is_distributed(config: DictConfig) -> bool:
    return process_count(config) * config.trainer.get("num_nodes", 1) > 1


def _cluster() -> ClusterEnvironment:
    """A Slurm job of one task is no launcher: the processes are then started here."""
    if TorchElasticEnvironment.detect():
        return TorchElasticEnvironment()
    return (
        SLURMEnvironment(auto_requeue=False) if int(os.environ.get("SLURM_NTASKS", 1)) > 1 else LightningEnvironment()
    )


def _trainer(dataset: Dataset, folder: Path, name: str) -> Trainer:
    config, device = dataset.config, dataset.device
    settings = {**config.trainer, "accelerator": device.type, "devices": process_count(config)}
    if device.type == "cuda" and settings["devices"] == 1:
        settings["devices"] = [device.index or 0]
    if config.model.finetune and not settings.get("precision"):
        settings["precision"] = PRECISIONS[network_dtype(device)]
    cluster = _cluster() if _is_distributed(config) else LightningEnvironment()  # one process, even in a Slurm job
    if _is_distributed(config):
        # Spawned processes run one fit and end. Lightning's default would run the whole command again in each.
        settings["strategy"] = DDPStrategy(start_method="popen" if cluster.creates_processes_externally else "spawn")
    loggers = [instantiate(logger, save_dir=str(folder), version=name) for logger in config.get("logger", {}).values()]
    callbacks = [instantiate(callback) for callback in config.get("callbacks", {}).values()]
    callbacks += [_DdpProcess()] * _is_distributed(config)
    return Trainer(
        **settings,
        default_root_dir=folder,
        logger=loggers or False,
        callbacks=[_ForResuming(folder / UNFINISHED, name, enable_version_counter=False), _Progress(), *callbacks],
        plugins=[_WholeCheckpoints(), cluster],
        enable_progress_bar=any(isinstance(callback, ProgressBar) for callback in callbacks),
        enable_model_summary=False,
        num_sanity_val_steps=0,
    )


@contextmanager
def _lightning_quiet() -> Iterator[None]:
    levels = {"lightning.pytorch": logging.WARNING, "lightning.fabric": logging.WARNING}
    levels["lightning.pytorch.profilers"] = logging.INFO  # where trainer.profiler reports
    with ExitStack() as stack:
        for name, level in levels.items():
            stack.callback(logging.getLogger(name).setLevel, logging.getLogger(name).level)
            logging.getLogger(name).setLevel(level)
        stack.enter_context(warnings.catch_warnings())
        warnings.filterwarnings("ignore", module="lightning")  # advice on DataLoaders and folders that does not apply
        yield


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


class _ForResuming(ModelCheckpoint):
    """A class of its own, as Lightning tells callbacks apart by class and the user may add a ModelCheckpoint."""


class _DdpProcess(Callback):
    """A process that is started for DDP shares its node's cores, and has none of its parent's filters."""

    def setup(self, trainer: Trainer, module: LightningModule, stage: str) -> None:
        warnings.filterwarnings("ignore", module="lightning")
        logging.getLogger("lightning.pytorch.utilities.rank_zero").setLevel(logging.WARNING)
        torch.set_num_threads(max(1, joblib.cpu_count() // trainer.num_devices))


class _Progress(Callback):
    def on_train_start(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar = progress(None, "Training", (trainer.max_epochs or 0) - trainer.current_epoch, "epoch")

    def on_train_batch_end(self, trainer: Trainer, *_: Any) -> None:  # type: ignore[override]
        if trainer.is_global_zero:
            self.bar.update(min(1 / trainer.num_training_batches, self.bar.total - self.bar.n))

    def on_train_end(self, trainer: Trainer, module: LightningModule) -> None:
        self.bar.close()
