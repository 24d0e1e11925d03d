"""The small fitted layers that read a frozen backbone."""

from dataclasses import dataclass, field

import numpy as np
import torch
import xxhash
from torch import Tensor


@dataclass(frozen=True, eq=False, repr=False)
class Head:
    backbones: tuple[str, ...]
    arrays: dict[str, np.ndarray]
    _tensors: dict[torch.device, dict[str, Tensor]] = field(default_factory=dict, init=False)

    def on(self, device: torch.device) -> dict[str, Tensor]:
        """The arrays as float32 tensors, made once per device."""
        if device not in self._tensors:
            self._tensors[device] = {name: _unpacked(array, device) for name, array in self.arrays.items()}
        return self._tensors[device]

    def __repr__(self) -> str:  # goes into cache keys, so it stands for the weights
        digest = xxhash.xxh3_64_hexdigest(b"".join(self.arrays[name].tobytes() for name in sorted(self.arrays)))
        return f"Head({'+'.join(self.backbones)}, {digest})"


def _unpacked(array: np.ndarray, device: torch.device) -> Tensor:
    if array.dtype == np.uint8:  # signs, eight to a byte along the last axis
        array = np.unpackbits(array, -1).view(np.int8) * 2 - 1
    return torch.tensor(array).to(device).float()
