"""The paper's network: a saliency fork, a caption fork and the visual features, joined by five dense layers.

A feature that is a sequence in time, which the paper has none of, gets a fork of its own.
"""

from itertools import pairwise

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from vimem.features.saliency import MAP_SIZE
from vimem.model.architecture import Architecture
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
        with torch.autocast(words.device.type, enabled=False):  # many CPUs have no 16-bit LSTM
            states, _ = self.lstm(F.embedding(words.flatten(0, 1), vectors).float())
        last = states.take_along_dim((lengths - 1).clamp(min=0).view(-1, 1, 1), 1).view(*lengths.shape, -1)
        real = (lengths > 0)[..., None]
        return (last * real).sum(1) / real.sum(1).clamp(min=1)


class TemporalFork(nn.Module):
    """Attention pooling, in which a step's weight follows both what it shows and when it comes."""

    width = 64
    position_gain = 30  # lets the few weights for time move as far in a short training as the many for content

    def __init__(self, steps: int, dimensions: int) -> None:
        super().__init__()
        self.value, self.query = nn.Linear(dimensions, self.width), nn.Linear(self.width, 1, bias=False)
        self.position = nn.Parameter(torch.zeros(steps))
        nn.init.zeros_(self.query.weight)  # so that it begins as the mean

    def forward(self, sequences: Tensor) -> Tensor:  # (B, T, D) -> (B, 64)
        return self.value((self.attention(sequences)[..., None] * sequences).sum(1))

    def attention(self, sequences: Tensor) -> Tensor:
        """(B, T) weights that sum to 1."""
        return (self.query(self.value(sequences).tanh())[..., 0] + self.position_gain * self.position).softmax(1)


class ForkedNetwork(nn.Module):
    def __init__(self, architecture: Architecture) -> None:
        super().__init__()
        widths, hidden, dropout = architecture.scaled_widths, architecture.hidden or [], architecture.dropout
        self.temporal = nn.ModuleDict({name: TemporalFork(n, widths[name]) for name, n in architecture.steps.items()})
        self.widths = widths | dict.fromkeys(self.temporal, TemporalFork.width)  # of each fork's output
        if "saliency" in widths:
            self.saliency, self.widths["saliency"] = SaliencyFork(), SaliencyFork.width
        if "captions" in widths:
            self.captions, self.widths["captions"] = CaptionFork(widths["captions"]), CaptionFork.width
        layers: list[nn.Module] = []
        for inputs, outputs in pairwise([sum(self.widths.values()), *hidden]):
            layers += [nn.Linear(inputs, outputs), nn.ReLU(), nn.Dropout(dropout)]
            nn.init.kaiming_normal_(layers[-3].weight, nonlinearity="linear" if len(layers) == 3 else "relu")  # type: ignore[arg-type]
        self.dense = nn.Sequential(*layers, nn.Linear(hidden[-1], architecture.tasks))

    def forward(self, inputs: Inputs, vectors: Tensor) -> Tensor:
        """Scaled inputs -> (B, tasks) standardised scores."""
        parts = []
        for name in self.widths:
            part = inputs.values[name]
            if name == "saliency":
                part = self.saliency(part)
            elif name == "captions":
                part = self.captions(part, vectors)
            elif name in self.temporal:
                part = self.temporal[name](part)
            parts.append(part * inputs.present[name][:, None] if name in inputs.present else part)
        return self.dense(torch.cat(parts, 1))

    def in_parts(self, inputs: Inputs, vectors: Tensor) -> Tensor:
        """The same for any number of rows, in bounded memory."""
        return torch.cat([self(inputs[at : at + ROWS_AT_ONCE], vectors) for at in range(0, len(inputs), ROWS_AT_ONCE)])
