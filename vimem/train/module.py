"""The LightningModule that trains a ViMemNet."""

import os
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning import LightningModule
from omegaconf import OmegaConf
from torch import Tensor

from vimem.errors import VimemError
from vimem.features.finetune import FINETUNE
from vimem.model.inputs import Inputs
from vimem.model.metrics import METRICS, measure, spearman
from vimem.model.net import ViMemNet
from vimem.train.blend import Calibration, complete
from vimem.train.bundling import as_bundle
from vimem.train.datamodule import ClipDataModule
from vimem.train.finetuning import QUICK_FRAMES, FineTuner
from vimem.train.optimisation import build_loss, build_optimiser, build_scheduler, weighted_loss

Batch = dict[str, Any]  # see Examples.batch


class ViMemModule(LightningModule):
    """Its epochs train the network. When they end, it takes the best epoch's weights and completes the model."""

    def __init__(self, data: ClipDataModule) -> None:
        super().__init__()
        data.setup()
        examples, self.data, self.settings = data.examples, data, data.config.model
        torch.manual_seed(data.config.seed)
        self.net = net = ViMemNet(examples.architecture)
        net.scalers.load_state_dict(examples.scalers.state_dict())
        net.vectors.copy_(examples.vectors)
        net.label_scale.copy_(examples.label_scale)
        labels = examples.labels[data.rows.fitted]
        net.label_bounds[:, ((labels >= 0) & (labels <= 1)).all(0)] = torch.tensor([[0.0], [1.0]])  # shares of people
        self.finetuner = None
        if examples.tokens:
            tasks, rows = examples.architecture.tasks, data.rows.train.tolist()
            self.finetuner = FineTuner(self.settings.finetune, tasks, examples.tokens, rows)
        self.loss = build_loss(self._section("loss"))
        self.mean_weight = float(np.mean([labels[data.rows.fitted].weights.mean() for labels in examples.tasks]))
        plan = data.dataset.plan
        self.bare = plan.not_in_video if plan.reads_video else []  # what new clips come without

        self.val_name = "val"  # begins the names under which validation is logged
        self.strict_loading = False  # as checkpoints hold no frozen blocks
        self.curve: list[dict[str, float]] = []
        self.best: dict[str, Tensor] = {}
        self.calibration: Calibration | None = None
        self._losses: list[Tensor] = []
        self._outputs: list[tuple[Tensor, Tensor]] = []

    def forward(self, batch: Batch) -> Tensor:
        """(B,) scores on the labels' scale, or (B, 2) for both tasks."""
        return self.net.score(self.inputs(batch)).squeeze(1)

    def inputs(self, batch: Batch) -> Inputs:
        """What ViMemNet reads. A fine-tuned backbone's frame scores take the place of its tokens."""
        values = dict(batch["features"])
        if self.finetuner:
            values[FINETUNE] = self.finetuner(values.pop("tokens"))
        return Inputs(values, batch["present"])

    @torch.no_grad()
    def inputs_of(self, rows: np.ndarray) -> Inputs:
        """The same for any number of the data's rows."""
        batches = (self.transfer_batch_to_device(batch, self.device, 0) for batch in self.data.loader_of(rows))
        return Inputs.join([self.inputs(batch) for batch in batches])

    def configure_optimizers(self) -> Any:
        if not self.net.has_network:
            return None
        clips_mixed = self.trainer.gradient_clip_val and "mixed" in self.trainer.precision  # Lightning cannot if fused
        optimiser = build_optimiser(self._section("optimiser"), self._trained().values(), fused=not clips_mixed)
        if not (scheduler := self._section("scheduler")):
            return optimiser
        steps, monitor = int(self.trainer.estimated_stepping_batches), f"{self.val_name}_loss"
        return {"optimizer": optimiser, "lr_scheduler": build_scheduler(scheduler, optimiser, steps, monitor)}

    def on_train_start(self) -> None:
        self.train()
        self.trainer.should_stop = not self.net.has_network or self._out_of_patience()  # as a resumed fit may be

    def on_train_epoch_start(self) -> None:
        torch.manual_seed(self._epoch_seed + self.global_rank)  # so that a resumed run equals an unbroken one
        self._losses = []

    def training_step(self, batch: Batch) -> Tensor | None:
        if not self.net.has_network:
            return None
        present = dict(batch["present"])
        for names in self.net.architecture.optional:  # hidden at random, so that clips without them can be scored
            shown = torch.rand(len(batch["row"]), device=self.device) >= self.settings.masking
            present |= {name: present[name] & shown for name in names}
        if self.finetuner:
            seeds = [hash((self._epoch_seed, row)) for row in batch["row"].tolist()]
            batch["features"]["tokens"] = self.finetuner.augmented(batch["features"]["tokens"], seeds)
        scores = self._network_scores(batch | {"present": present})
        loss = weighted_loss(self.loss, scores, batch["target"], batch["weight"] / self.mean_weight)
        self._losses.append(loss.detach())
        return loss

    def validation_step(self, batch: Batch) -> None:
        if self.finetuner:
            batch["features"]["tokens"] = batch["features"]["tokens"][:, QUICK_FRAMES]
        self._outputs.append((batch["row"], self._network_scores(batch) if self.net.has_network else self(batch)))

    def on_validation_epoch_end(self) -> None:
        """The figures are the network's own, on standardised scores."""
        rows, scores = self._gathered()
        if self.trainer.sanity_checking or not self.net.has_network:
            return
        tasks = [labels[rows] for labels in self.data.examples.tasks]
        targets, weights = (
            torch.stack([getattr(t, part) for t in tasks], 1).to(scores) for part in ("target", "weights")
        )
        scores, weights = scores.view(targets.shape), weights / self.mean_weight
        point = {
            "loss": weighted_loss(self.loss, scores, targets, weights).item(),
            "mse": (weights * (scores - targets).square()).mean().item(),
        }
        if not np.isfinite(list(point.values())).all():
            raise VimemError(
                f"the loss became NaN or infinite in epoch {self.current_epoch + 1}, so no model was written. "
                f"The learning rate, model.optimiser.lr={self.settings.optimiser.get('lr')}, is most likely too high."
            )
        point["spearman"] = spearman(targets[:, 0].cpu(), scores[:, 0].cpu())
        self.log_dict({f"{self.val_name}_{name}": value for name, value in point.items()})
        if self.trainer.state.fn == "fit":
            train_loss = float(self.trainer.strategy.reduce(torch.stack(self._losses).mean()))
            self.log("train_loss", train_loss)
            if self.settings.patience and all(point["loss"] < earlier["loss"] for earlier in self.curve):
                self.best = {name: weight.detach().clone() for name, weight in self._trained().items()}
            self.curve.append({"epoch": self.current_epoch + 1, "train_loss": train_loss} | point)
            self.trainer.should_stop |= self._out_of_patience()

    def on_fit_end(self) -> None:
        self.load_state_dict(self.best, strict=False)  # there are none without early stopping
        self.complete(self.trainer.strategy.root_device)

    def complete(self, device: torch.device) -> None:
        """Fit all that has no epochs: the Gaussian process, the network's share and the intervals."""
        self.to(device).eval()
        examples, rows = self.data.examples, self.data.rows
        with torch.no_grad():
            self.calibration = complete(self.net, examples, rows, self.inputs_of(rows.val), self._optimism(), self.bare)

    def test_step(self, batch: Batch) -> None:
        self._outputs.append((batch["row"], self(batch)))

    def on_test_epoch_end(self) -> None:
        """A long video counts once, with its windows' mean."""
        rows, scores = self._gathered()
        examples = self.data.examples
        for task, prefix in enumerate(["test", "long_term_test"][: examples.architecture.tasks]):
            columns = {"label": examples.labels[rows, task], "score": scores.view(len(rows), -1)[:, task].cpu()}
            clips = examples.by_clip(columns, rows)
            figures = measure(clips["label"], clips["score"])
            self.log_dict({f"{prefix}_{name}": figures[name] for name in METRICS})

    def predict_step(self, batch: Batch) -> Batch:
        """Each row's `file`, `score` and 90% interval, `low` to `high`."""
        inputs = self.inputs(batch)
        columns = self.net.interval(self.net.score(inputs), self.net.variants(inputs)).squeeze(2).unbind(1)
        return {"file": batch["file"], **dict(zip(("score", "low", "high"), columns, strict=True))}

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a model file, for `vimem.predict`."""
        if self.calibration is None:
            raise VimemError("the model has not been fitted yet")
        finetuned = self.finetuner.as_feature() if self.finetuner else None
        name = Path(path).absolute().parent.name if Path(path).stem == "model" else Path(path).stem
        as_bundle(self.net, finetuned, self.data, name, self.calibration.close_gap).save(Path(path))

    def get_extra_state(self) -> dict[str, Any]:
        return {"curve": self.curve, "best": self.best, "calibration": self.calibration and asdict(self.calibration)}

    def set_extra_state(self, state: dict[str, Any]) -> None:
        self.curve, self.best = state["curve"], state["best"]
        self.calibration = state["calibration"] and Calibration(**state["calibration"])

    def on_save_checkpoint(self, checkpoint: dict[str, Any]) -> None:
        for name, weight in self.named_parameters():
            if not weight.requires_grad:
                del checkpoint["state_dict"][name]

    def _network_scores(self, batch: Batch) -> Tensor:
        inputs = self.inputs(batch)
        scores = self.net.network(inputs) if self.net.dense is None else self.net.dense(inputs, self.net.vectors)
        return scores.float().squeeze(1)

    def _gathered(self) -> tuple[Tensor, Tensor]:
        """The rows that all the processes have scored, each once, and their scores."""
        rows, scores = (torch.cat(parts) for parts in zip(*self._outputs, strict=True))
        self._outputs = []
        if self.trainer.world_size > 1:
            rows, scores = (self.trainer.strategy.all_gather(part).flatten(0, 1) for part in (rows, scores))
        rows, firsts = np.unique(rows.cpu(), return_index=True)  # type: ignore[assignment]
        return torch.from_numpy(rows), scores[firsts]

    def _trained(self) -> dict[str, Tensor]:
        return {name: weight for name, weight in self.named_parameters() if weight.requires_grad}

    def _since_best(self) -> list[dict[str, float]]:
        return self.curve[int(np.argmin([point["loss"] for point in self.curve])) :] if self.curve else []

    def _out_of_patience(self) -> bool:
        return bool(self.settings.patience) and len(self._since_best()) > self.settings.patience

    def _optimism(self) -> float:
        """The factor by which early stopping understates the validation errors, judged by the epochs just after."""
        errors = [point["mse"] for point in self._since_best()[:5]] if self.settings.patience else []
        return float(np.sqrt(max(1, np.mean(errors) / errors[0]))) if errors else 1.0

    def _section(self, name: str) -> dict[str, Any]:
        settings: Any = OmegaConf.to_container(self.settings, resolve=True)
        return settings[name]

    @property
    def _epoch_seed(self) -> int:
        return self.data.config.seed * 100_003 + 101 * self.current_epoch
