"""torchvision's InceptionV3, with its ImageNet weights."""

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from vimem.backbones.base import Backbone
from vimem.backbones.published import weights_file

SIZE = (299, 299)


class InceptionV3(Backbone):
    def __init__(self, dtype: torch.dtype) -> None:
        from torchvision.models.inception import BasicConv2d, Inception3

        super().__init__()
        network = Inception3(aux_logits=False, init_weights=False).eval()
        network.load_state_dict(load_file(weights_file("inception")), assign=True)
        for layer in list(network.modules()):
            if isinstance(layer, BasicConv2d):  # quicker, and more exact in 16 bits
                layer.conv, layer.bn = nn.utils.fuse_conv_bn_eval(layer.conv, layer.bn), nn.Identity()
        self.dtype, self.network = dtype, network.to(dtype=dtype, memory_format=torch.channels_last)

    def forward(self, frames: Tensor) -> Tensor:
        """(N, 299, 299, 3) uint8 RGB -> (N, 1000) logits."""
        return self.network((frames.permute(0, 3, 1, 2).float() / 127.5 - 1).to(self.dtype))
