"""Clips' features as the rows that ViMemNet reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from vimem.cache import Arrays
from vimem.features.batch import join_rows
from vimem.features.captions import Vocabulary


@dataclass(frozen=True)
class Inputs:
    """A row per window. `captions` is (N, captions, words) numbers, `saliency` (N, 3, 68, 120), a sequence
    (N, T, D) and the rest (N, D).
    """

    values: dict[str, Tensor]
    present: dict[str, Tensor]  # (N,) bool, for the inputs that a clip may lack

    def __len__(self) -> int:
        return len(next(iter(self.values.values())))

    def __getitem__(self, rows: Tensor | np.ndarray | slice) -> "Inputs":
        return Inputs(*({name: part[rows] for name, part in parts.items()} for parts in (self.values, self.present)))

    def to(self, device: torch.device) -> "Inputs":
        return Inputs(
            *({name: part.to(device) for name, part in parts.items()} for parts in (self.values, self.present))
        )

    @staticmethod
    def join(parts: Sequence["Inputs"]) -> "Inputs":
        values = {name: torch.cat([part.values[name] for part in parts]) for name in parts[0].values}
        return Inputs(values, {name: torch.cat([part.present[name] for part in parts]) for name in parts[0].present})

    def with_optional(self, name: str, values: np.ndarray) -> "Inputs":
        """With one more input, which the rows of zeros lack."""
        tensor = torch.from_numpy(values)
        return Inputs(self.values | {name: tensor}, self.present | {name: tensor.flatten(1).any(1)})

    def without(self, names: Collection[str]) -> "Inputs":
        """The same clips, had they come without these optional inputs."""
        return Inputs(self.values, self.present | {name: torch.zeros_like(self.present[name]) for name in names})


def gather(
    clips: Sequence[Arrays], computed: Collection[str], given: Mapping[str, tuple[int, ...]], optional: Collection[str]
) -> tuple[Inputs, np.ndarray]:
    """Stack the clips' (W, ...) computed features, and those from files, whose shapes are `given`.

    Also returns each row's clip. A computed feature that is optional is lacking where it is all zeros.
    """
    clip_of_row = np.repeat(np.arange(len(clips)), [len(clip[min(computed)]) if computed else 1 for clip in clips])
    values = {name: join_rows([clip[name] for clip in clips], name) for name in computed}
    present = {name: value.any(tuple(range(1, value.ndim))) for name, value in values.items() if name in optional}
    for name, shape in given.items():
        values[name] = np.stack([clip.get(name, np.zeros(shape, np.float32)) for clip in clips])[clip_of_row]
        if name in optional:
            present[name] = np.array([name in clip for clip in clips])[clip_of_row]
    return Inputs(
        *({name: torch.from_numpy(part) for name, part in parts.items()} for parts in (values, present))
    ), clip_of_row


def with_captions(
    inputs: Inputs, vocabulary: Vocabulary | None, captions: Sequence[tuple[str, ...]], clip_of_row: np.ndarray
) -> Inputs:
    """Add each clip's captions, if the model reads any. Captions with no known word count as none."""
    if vocabulary is None:
        return inputs
    return inputs.with_optional("captions", vocabulary.encode(captions)[clip_of_row])
