"""C3D's last layer (Tran et al., 2015), from weights in the layout of the common PyTorch port."""

from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.device import network_dtype
from vimem.features.own_weights import digest_of, find_own_weights, load_weights
from vimem.video.frames import Sampling

CONVOLUTIONS = {"1": (3, 64), "2": (64, 128), "3a": (128, 256), "3b": (256, 256), "4a": (256, 512)}
CONVOLUTIONS |= dict.fromkeys(["4b", "5a", "5b"], (512, 512))
MEAN_BGR = (90.0, 98.0, 102.0)  # of the training clips; the Caffe original takes BGR from 0 to 255
FRAMES = Sampling((0.5,), (112, 112), fit="crop", run=16)


@dataclass(eq=False)
class C3d(Feature):
    name = "c3d"
    samplings = (FRAMES,)

    weights: str
    digest: str = ""

    def __post_init__(self) -> None:
        self.digest = self.digest or digest_of(self.weights)

    def load(self, device: torch.device) -> None:
        def filled(state: dict[str, Tensor]) -> nn.Module:
            network = C3dNetwork(len(state["fc8.bias"]))
            network.load_state_dict(state)
            return network

        network = load_weights(find_own_weights(self.weights, self.digest), filled)
        self.dtype = network_dtype(device)
        self.network = network.to(device, self.dtype)

    def __call__(self, batch: Batch) -> Tensor:
        clips = batch.pixels(FRAMES).flip(-1) - torch.tensor(MEAN_BGR, device=batch.device)
        return self.network(clips.permute(0, 4, 1, 2, 3).to(self.dtype)).float()


class C3dNetwork(nn.Module):
    def __init__(self, classes: int) -> None:
        super().__init__()
        for name, (inputs, outputs) in CONVOLUTIONS.items():
            self.add_module(f"conv{name}", nn.Conv3d(inputs, outputs, 3, padding=1))
        self.fc6, self.fc7, self.fc8 = nn.Linear(8192, 4096), nn.Linear(4096, 4096), nn.Linear(4096, classes)

    def forward(self, x: Tensor) -> Tensor:  # (B, 3, 16, 112, 112) -> (B, classes)
        for name in CONVOLUTIONS:
            x = self.get_submodule(f"conv{name}")(x).relu()
            if not name.endswith("a"):
                x = F.max_pool3d(x, (1, 2, 2) if name == "1" else 2, padding=(0, 1, 1) if name == "5b" else 0)
        return self.fc8(self.fc7(self.fc6(x.flatten(1)).relu()).relu())
