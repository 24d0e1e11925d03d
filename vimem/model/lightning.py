"""The Lightning module that trains ViMemNet's forked network."""

import copy
from dataclasses import dataclass
from typing import Any

import torch
from lightning import LightningModule
from torch import Tensor

from vimem.errors import VimemError
from vimem.model.inputs import Inputs
from vimem.model.metrics import spearman
from vimem.model.net import ViMemNet

OPTIMISERS = {"sgd": torch.optim.SGD, "adamw": torch.optim.AdamW}


@dataclass
class Examples:
    inputs: Inputs  # scaled
    targets: Tensor  # (N,) standardised
    weights: Tensor  # (N,)

    def __len__(self) -> int:
        return len(self.targets)

    def __getitem__(self, rows: Tensor | slice) -> "Examples":
        return Examples(self.inputs[rows], self.targets[rows], self.weights[rows])


class ViMemModule(LightningModule):
    """Keeps the weights of the epoch that did best on the inner split."""

    def __init__(self, net: ViMemNet, optimiser: dict[str, Any], masking: float, seed: int) -> None:
        super().__init__()
        assert net.dense is not None
        self.dense, self.vectors = net.dense, net.vectors
        self.optimiser, self.masking, self.seed = dict(optimiser), masking, seed
        self.best: dict[str, Tensor] = {}
        self.curve: list[dict[str, float]] = []
        self.losses: list[Tensor] = []

    def configure_optimizers(self) -> torch.optim.Optimizer:
        settings = {key: value for key, value in self.optimiser.items() if key != "name"}
        clips_mixed = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision  # Lightning cannot if fused
        return OPTIMISERS[self.optimiser["name"]](self.parameters(), fused=not clips_mixed, **settings)

    def transfer_batch_to_device(self, batch: Examples, device: torch.device, dataloader_idx: int) -> Examples:
        return batch  # the whole set lives there already

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self.seed * 100_003 + self.current_epoch)  # so a resumed run equals an unbroken one
        self.losses = []

    def training_step(self, batch: Examples) -> Tensor:
        present = {
            name: there & (torch.rand(len(batch), device=self.device) >= self.masking)
            for name, there in batch.inputs.present.items()
        }
        scores = self.dense(Inputs(batch.inputs.values, present), self.vectors)
        loss = (batch.weights * (scores - batch.targets).square()).mean()
        self.losses.append(loss.detach())
        return loss

    def validation_step(self, inner: Examples) -> None:
        scores = self.dense.in_parts(inner.inputs, self.vectors).float()
        point = {
            "train_loss": torch.stack(self.losses).mean().item(),
            "inner_loss": (inner.weights * (scores - inner.targets).square()).mean().item(),
        }
        if not torch.tensor(list(point.values())).isfinite().all():
            raise VimemError(
                f"the loss became NaN or infinite in epoch {self.current_epoch + 1}, so no model was written. "
                f"The learning rate, model.optimiser.lr={self.optimiser['lr']}, is most likely too high."
            )
        point["inner_spearman"] = spearman(inner.targets.cpu().numpy(), scores.cpu().numpy())
        if all(point["inner_loss"] < earlier["inner_loss"] for earlier in self.curve):
            self.best = copy.deepcopy(self.dense.state_dict())
        self.curve.append({"epoch": self.current_epoch + 1} | point)
        self.log_dict(point, batch_size=len(inner))

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        checkpoint |= {"best": self.best, "curve": self.curve}

    def on_load_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        self.best, self.curve = checkpoint["best"], checkpoint["curve"]
