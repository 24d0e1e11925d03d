"""InceptionV3's 1,000 ImageNet class activations on the key frames."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from vimem.features.backbones import weights_file
from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.features.device import network_dtype
from vimem.video.frames import KEY, Sampling

FRAMES = Sampling(KEY, (299, 299))


class Inception(Feature):
    name = "inception"
    samplings = (FRAMES,)
    backbones = ("inception",)

    def load(self, device: torch.device) -> None:
        from torchvision.models.inception import BasicConv2d, Inception3

        network = Inception3(aux_logits=False, init_weights=False).eval()
        network.load_state_dict(load_file(weights_file("inception")), assign=True)
        for layer in list(network.modules()):
            if isinstance(layer, BasicConv2d):  # quicker, and more exact in 16 bits
                layer.conv, layer.bn = nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()
        self.dtype = network_dtype(device)
        self.network = network.to(device, self.dtype, memory_format=torch.channels_last)

    def __call__(self, batch: Batch) -> Tensor:
        def classify(frames: Tensor) -> Tensor:
            return self.network((frames.permute(0, 3, 1, 2).float() / 127.5 - 1).to(self.dtype))

        return batch.per_frame(FRAMES, classify).flatten(1).half()  # (B, 3000)
