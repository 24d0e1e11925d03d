"""C3D's last layer (Tran et al., 2015), from the weights of either common PyTorch port."""

import logging
from dataclasses import dataclass
from pathlib import Path

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.device import network_dtype
from vimem.features.own_weights import digest_of, find_own_weights, load_weights, read_checkpoint
from vimem.video.frames import Sampling

log = logging.getLogger(__name__)

CONVOLUTIONS = {"1": (3, 64), "2": (64, 128), "3a": (128, 256), "3b": (256, 256), "4a": (256, 512)}
CONVOLUTIONS |= dict.fromkeys(["4b", "5a", "5b"], (512, 512))
# The layers' places in the two nn.Sequential of jfzhang95's pretrained file.
SEQUENTIAL = {
    f"features.{at}": f"conv{name}" for at, name in zip((0, 3, 6, 8, 11, 13, 16, 18), CONVOLUTIONS, strict=True)
}
SEQUENTIAL |= {"classifier.0": "fc6", "classifier.3": "fc7", "classifier.6": "fc8"}
MEAN_BGR = (90.0, 98.0, 102.0)
PREPROCESSING = {
    "rgb": "RGB from 0 to 255, as in DavideA/c3d-pytorch",
    "bgr": "BGR from 0 to 255 less the mean, as in jfzhang95/pytorch-video-recognition",
}
FRAMES = Sampling((0.5,), (112, 112), fit="crop", run=16)


@dataclass(eq=False)
class C3d(Feature):
    name = "c3d"
    samplings = (FRAMES,)

    weights: str
    digest: str = ""
    preprocessing: str = ""  # by default, that of the port whose layout the weights have

    def __post_init__(self) -> None:
        if self.digest:  # from a model file, where the absence of the setting means BGR
            self.preprocessing = self.preprocessing or "bgr"
        else:
            self.digest = digest_of(self.weights)
        if not self.preprocessing:
            self.preprocessing = _own_preprocessing(find_own_weights(self.weights, self.digest))
            log.info("By the layout of its weights, C3D takes %s", PREPROCESSING[self.preprocessing])
        if self.preprocessing not in PREPROCESSING:
            raise VimemError(
                f"features.c3d.preprocessing={self.preprocessing}: it must be {' or '.join(PREPROCESSING)}"
            )

    def load(self, device: torch.device) -> None:
        self.dtype = network_dtype(device)
        self.network = load_weights(find_own_weights(self.weights, self.digest), _filled).to(device, self.dtype)

    def __call__(self, batch: Batch) -> Tensor:
        clips = batch.pixels(FRAMES)  # (B, 16, 112, 112, 3)
        if self.preprocessing == "bgr":
            clips = clips.flip(-1) - torch.tensor(MEAN_BGR, dtype=torch.float32, device=batch.device)
        return self.network(clips.permute(0, 4, 1, 2, 3).to(self.dtype)).float()


def _own_preprocessing(path: Path) -> str:
    """Only DavideA's file has conv1 at its top level: jfzhang95's number their layers, or nest them."""
    load_weights(path, _filled)  # which refuses a file that is neither
    return "rgb" if any(name.endswith("conv1.weight") for name in read_checkpoint(path)) else "bgr"


def _filled(state: dict[str, Tensor]) -> nn.Module:
    renamed = {}
    for key, tensor in state.items():
        layer, _, kind = key.removeprefix("module.").rpartition(".")  # nn.DataParallel adds the prefix
        renamed[f"{SEQUENTIAL.get(layer, layer)}.{kind}"] = tensor
    with torch.device("meta"):
        network = C3dNetwork(len(renamed.get("fc8.bias", [0])))
    network.load_state_dict(renamed, assign=True)
    return network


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
