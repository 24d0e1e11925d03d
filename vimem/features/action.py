"""What a network that learnt from Kinetics-400's actions sees: X-CLIP's video embedding, or X3D-S's class logits."""

from dataclasses import dataclass

import torch
from torch import Tensor

from vimem.backbones import hub
from vimem.backbones.download import download
from vimem.backbones.own_weights import digest_of, find_own_weights, load_weights
from vimem.backbones.registry import load_backbone, pinned_names
from vimem.backbones.x3d import x3d_from
from vimem.errors import VimemError
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import Sampling

X3D = "x3d"
MEAN, STD = 0.45, 0.225
X3D_FRAMES = Sampling((0.5,), (182, 182), fit="crop", run=13, step_s=6 / 30)  # as in the zoo's own evaluation
ZOO_URL = "https://dl.fbaipublicfiles.com/pytorchvideo/model_zoo/kinetics/X3D_S.pyth"
ADVICE = "Fetch it elsewhere and name it with features.action.weights=FILE, or use '~features.action'."


@dataclass(eq=False)
class Action(Feature):
    name = "action"
    of_pictures = False

    weights: str | None = None  # X3D's, in place of those of pytorchvideo's model zoo
    digest: str = ""
    backbone: str = X3D  # or an X-CLIP repository

    def __post_init__(self) -> None:
        if self.weights:
            self.backbone, self.digest = X3D, self.digest or digest_of(self.weights)
        (self.backbone,) = pinned_names([self.backbone], [X3D], "features.action.backbone")
        self.samplings = (X3D_FRAMES if self.backbone == X3D else _xclip_frames(self.backbone),)

    def load(self, device: torch.device) -> None:
        if self.backbone == X3D:
            path = find_own_weights(self.weights, self.digest) if self.weights else download(ZOO_URL, ADVICE)
            self.network = load_weights(path, x3d_from)[0].frozen_on(device)
        else:
            self.network = load_backbone(self.backbone, device, "video")

    def __call__(self, batch: Batch) -> Tensor:
        clips = batch.pixels(self.samplings[0])
        if self.backbone == X3D:
            clips = ((clips.float() / 255 - MEAN) / STD).permute(0, 4, 1, 2, 3)
        return self.network(clips)  # (B, 400) or (B, 512)


def _xclip_frames(name: str) -> Sampling:
    """Spread over the whole clip, as in its training."""
    config = hub.read_config(name)
    if config.get("model_type") != "xclip":
        raise VimemError(f"features.action.backbone: {name} is no X-CLIP model, such as {hub.XCLIP}")
    count, side = config["vision_config"].get("num_frames", 8), config["vision_config"].get("image_size", 224)
    return Sampling(tuple((index + 0.5) / count for index in range(count)), (side, side), fit="crop")
