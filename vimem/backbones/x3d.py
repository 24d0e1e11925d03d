"""X3D-S (Feichtenhofer, 2020), with the layer names of pytorchvideo's model zoo.

pytorchvideo itself cannot be imported beside PyTorch 2.16 or later. The tests hold the outputs to its network's.
"""

from collections import OrderedDict

from torch import Tensor, nn

from vimem.backbones.base import Backbone

STEM_WIDTH = 24
STAGES = ((24, 3), (48, 5), (96, 11), (192, 7))  # (channels, residual blocks)
EXPANSION = 2.25


class X3d(Backbone):
    def __init__(self) -> None:
        super().__init__()
        # The zoo's names are swapped: conv_t is the spatial convolution, and conv_xy the temporal one.
        convolutions = _named(
            conv_t=nn.Conv3d(3, STEM_WIDTH, (1, 3, 3), (1, 2, 2), (0, 1, 1), bias=False),
            conv_xy=nn.Conv3d(STEM_WIDTH, STEM_WIDTH, (5, 1, 1), padding=(2, 0, 0), groups=STEM_WIDTH, bias=False),
        )
        self.blocks = nn.Sequential(_named(conv=convolutions, norm=nn.BatchNorm3d(STEM_WIDTH), act=nn.ReLU()))
        inputs = STEM_WIDTH
        for width, depth in STAGES:
            blocks = (_Block(width if number else inputs, width, number) for number in range(depth))
            self.blocks.append(_named(res_blocks=nn.Sequential(*blocks)))
            inputs = width
        inner = int(inputs * EXPANSION)
        pool = _named(
            pre_conv=nn.Conv3d(inputs, inner, 1, bias=False),
            pre_norm=nn.BatchNorm3d(inner),
            pre_act=nn.ReLU(),
            pool=nn.AvgPool3d((13, 5, 5), 1),
            post_conv=nn.Conv3d(inner, 2048, 1, bias=False),
            post_act=nn.ReLU(),
        )
        self.blocks.append(
            _named(pool=pool, mean=nn.AdaptiveAvgPool3d(1), flat=nn.Flatten(), proj=nn.Linear(2048, 400))
        )

    def forward(self, clips: Tensor) -> Tensor:  # (B, 3, 13, H, W) -> (B, 400) logits
        return self.blocks(clips)


def x3d_from(state: dict[str, Tensor]) -> X3d:
    network = X3d()
    network.load_state_dict(state, assign=True)
    return network.float()


class _Block(nn.Module):
    """An inverted bottleneck. A stage's first block halves the picture, and every other one has squeeze-excitation."""

    def __init__(self, inputs: int, outputs: int, number: int) -> None:
        super().__init__()
        inner, stride = int(outputs * EXPANSION), 1 if number else (1, 2, 2)
        self.branch1_conv = nn.Identity() if number else nn.Conv3d(inputs, outputs, 1, stride, bias=False)
        self.branch1_norm = nn.Identity() if inputs == outputs else nn.BatchNorm3d(outputs)
        self.branch2 = _named(
            conv_a=nn.Conv3d(inputs, inner, 1, bias=False),
            norm_a=nn.BatchNorm3d(inner),
            act_a=nn.ReLU(),
            conv_b=nn.Conv3d(inner, inner, 3, stride, 1, groups=inner, bias=False),
            norm_b=nn.Sequential(nn.BatchNorm3d(inner), nn.Identity() if number % 2 else _SqueezeExcitation(inner)),
            act_b=nn.SiLU(),
            conv_c=nn.Conv3d(inner, outputs, 1, bias=False),
            norm_c=nn.BatchNorm3d(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return (self.branch1_norm(self.branch1_conv(x)) + self.branch2(x)).relu()


class _SqueezeExcitation(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        narrow = max(8, 8 * round(width / 128))  # a sixteenth, to the nearest multiple of 8
        narrow += 8 * (narrow < 0.9 * width / 16)
        self.block = nn.Sequential(nn.Conv3d(width, narrow, 1), nn.ReLU(), nn.Conv3d(narrow, width, 1), nn.Sigmoid())

    def forward(self, x: Tensor) -> Tensor:
        return x * self.block(x.mean((2, 3, 4), keepdim=True))


def _named(**layers: nn.Module) -> nn.Sequential:
    return nn.Sequential(OrderedDict(layers))
