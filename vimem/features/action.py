"""Kinetics-400 class activations from X3D-S, with the weights of pytorchvideo's model zoo."""

from dataclasses import dataclass

import torch
from torch import Tensor, nn

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.download import download
from vimem.features.own_weights import digest_of, find_own_weights, load_weights
from vimem.features.x3d import X3d
from vimem.video.frames import Sampling

MEAN, STD = 0.45, 0.225
FRAMES = Sampling((0.5,), (182, 182), fit="crop", run=13, step_s=6 / 30)  # as in the zoo's own evaluation
ZOO_URL = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/X3D_S.pyth"
ADVICE = "Fetch it elsewhere and name it with features.action.weights=FILE, or use '~features.action'."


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
        def filled(state: dict[str, Tensor]) -> nn.Module:
            network = X3d()
            network.load_state_dict(state, assign=True)
            return network.float()

        path = find_own_weights(self.weights, self.digest) if self.weights else download(ZOO_URL, ADVICE)
        self.network = load_weights(path, filled).to(device)

    def __call__(self, batch: Batch) -> Tensor:
        clips = (batch.pixels(FRAMES).float() / 255 - MEAN) / STD
        return self.network(clips.permute(0, 4, 1, 2, 3))  # (B, 400)
