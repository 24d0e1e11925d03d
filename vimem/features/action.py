"""Kinetics-400 class activations from pytorchvideo's X3D-S (Feichtenhofer, 2020)."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.own_weights import digest_of, load_own_weights
from vimem.video.frames import Sampling

MEAN, STD = 0.45, 0.225
FRAMES = Sampling((0.5,), (182, 182), fit="crop", run=13, step_s=6 / 30)  # as in the zoo's own evaluation


@dataclass(eq=False)
class Action(Feature):
    name = "action"
    samplings = (FRAMES,)

    weights: str | None = None  # None takes the model zoo's
    digest: str = ""

    def __post_init__(self) -> None:
        if self.weights:
            self.digest = self.digest or digest_of(self.weights)

    def load(self, device: torch.device) -> None:
        from pytorchvideo.models.hub.x3d import checkpoint_paths, x3d_s

        if self.weights:
            network = load_own_weights(self.weights, self.digest, lambda _: x3d_s(head_activation=None))
        else:
            try:
                network = x3d_s(pretrained=True, head_activation=None)  # activations, not probabilities
            except OSError as error:
                raise VimemError(
                    f"cannot download the action network ({error}). Fetch {checkpoint_paths['x3d_s']} elsewhere and "
                    "name it with features.action.weights=FILE, or leave the feature out with '~features.action'."
                ) from error
        self.network = network.eval().to(device)

    def __call__(self, batch: Batch) -> Tensor:
        clips = (batch.pixels(FRAMES) / 255 - MEAN) / STD
        return self.network(clips.permute(0, 4, 1, 2, 3))  # (B, 400)
