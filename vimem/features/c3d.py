"""C3D's last layer, on 16 frames from the middle."""

import logging
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor

from vimem.backbones.c3d import c3d_from
from vimem.backbones.own_weights import digest_of, find_own_weights, load_weights
from vimem.device import network_dtype
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import Sampling

log = logging.getLogger(__name__)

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
        network, _ = load_weights(find_own_weights(self.weights, self.digest), c3d_from)
        self.network = network.to(self.dtype).frozen_on(device)

    def __call__(self, batch: Batch) -> Tensor:
        clips = batch.pixels(FRAMES)  # (B, 16, 112, 112, 3)
        if self.preprocessing == "bgr":
            clips = clips.flip(-1) - torch.tensor(MEAN_BGR, dtype=torch.float32, device=batch.device)
        return self.network(clips.permute(0, 4, 1, 2, 3).to(self.dtype)).float()


def _own_preprocessing(path: Path) -> str:
    """Only DavideA's file has conv1 at its top level: jfzhang95's number their layers, or nest them."""
    return "rgb" if any(name.endswith("conv1.weight") for name in load_weights(path, c3d_from)[1]) else "bgr"
