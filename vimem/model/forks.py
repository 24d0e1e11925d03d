"""The paper's network: a saliency fork, a caption fork and the visual features, joined by five dense layers."""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.features.saliency import MAP_SIZE
from vimem.model.inputs import Inputs

ROWS_AT_ONCE = 256


class SaliencyFork(nn.Sequential):
    width = 32

    def __init__(self) -> None:
        def block(inputs: int, outputs: int, size: int, stride: int) -> list[nn.Module]:
            convolution = nn.Conv2d(inputs, outputs, size, stride, size // 2, bias=False)
            return [convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True), nn.MaxPool2d(2)]

        # The maps are smooth, so a first stride of 4 loses nothing.
        height, width = (side // 16 for side in MAP_SIZE)
        super().__init__(
            *block(3, 16, 5, 4), *block(16, 16, 3, 1), nn.Flatten(), nn.Linear(16 * height * width, self.width)
        )

    def forward(self, maps: Tensor) -> Tensor:  # (B, 3, 68, 120)
        return super().forward(maps.to(torch.float32, memory_format=torch.channels_last))


class CaptionFork(nn.Module):
    width = 100

    def __init__(self, dimensions: int) -> None:
        super().__init__()
        self.lstm = nn.LSTM(dimensions, self.width, batch_first=True)

    def forward(self, words: Tensor, vectors: Tensor) -> Tensor:
        """(B, captions, words) -> (B, 100): the state at each caption's last real word, averaged over the captions."""
        lengths = (words > 0).sum(-1)  # (B, captions)
        states, _ = self.lstm(F.embedding(words.flatten(0, 1), vectors).float())
        last = states.take_along_dim((lengths - 1).clamp(min=0).view(-1, 1, 1), 1).view(*lengths.shape, -1)
        real = (lengths > 0)[..., None]
        return (last * real).sum(1) / real.sum(1).clamp(min=1)


class ForkedNetwork(nn.Module):
    def __init__(self, widths: dict[str, int], hidden: list[int], dropout: float) -> None:
        """`widths` holds each input's width after scaling; for `captions`, that of a word vector."""
        super().__init__()
        self.widths = dict(widths)
        if "saliency" in widths:
            self.saliency, self.widths["saliency"] = SaliencyFork(), SaliencyFork.width
        if "captions" in widths:
            self.captions, self.widths["captions"] = CaptionFork(widths["captions"]), CaptionFork.width
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([sum(self.widths.values()), *hidden]):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)]
            nn.init.kaiming_normal_(layers[-3].weight, nonlinearity="linear" if len(layers) == 3 else "relu")  # type: ignore[arg-type]
        self.dense = nn.Sequential(*layers, nn.Linear(hidden[-1], 1))

    def forward(self, inputs: Inputs, vectors: Tensor) -> Tensor:
        """Scaled inputs -> (B,) standardised scores."""
        parts = []
        for name in self.widths:
            part = inputs.values[name]
            if name == "saliency":
                part = self.saliency(part)
            elif name == "captions":
                part = self.captions(part, vectors)
            parts.append(part * inputs.present[name][:, None] if name in inputs.present else part)
        return self.dense(torch.cat(parts, 1))[:, 0]

    def in_parts(self, inputs: Inputs, vectors: Tensor) -> Tensor:
        """The same for any number of rows, in bounded memory."""
        return torch.cat([self(inputs[at : at + ROWS_AT_ONCE], vectors) for at in range(0, len(inputs), ROWS_AT_ONCE)])
