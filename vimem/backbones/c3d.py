"""C3D (Tran et al., 2015), from the weights of either common PyTorch port."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.backbones.base import Backbone

CONVOLUTIONS = {"1": (3, 64), "2": (64, 128), "3a": (128, 256), "3b": (256, 256), "4a": (256, 512)}
CONVOLUTIONS |= dict.fromkeys(["4b", "5a", "5b"], (512, 512))
# The layers' places in the two nn.Sequential of jfzhang95's pretrained file.
SEQUENTIAL = {
    f"features.{at}": f"conv{name}" for at, name in zip((0, 3, 6, 8, 11, 13, 16, 18), CONVOLUTIONS, strict=True)
}
SEQUENTIAL |= {"classifier.0": "fc6", "classifier.3": "fc7", "classifier.6": "fc8"}


class C3dNetwork(Backbone):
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


def c3d_from(state: dict[str, Tensor]) -> C3dNetwork:
    renamed = {}
    for key, tensor in state.items():
        layer, _, kind = key.removeprefix("module.").rpartition(".")  # nn.DataParallel adds the prefix
        renamed[f"{SEQUENTIAL.get(layer, layer)}.{kind}"] = tensor
    with torch.device("meta"):
        network = C3dNetwork(len(renamed.get("fc8.bias", [0])))
    network.load_state_dict(renamed, assign=True)
    return network
