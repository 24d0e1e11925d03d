"""A few windows on their way through the features."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np
import torch
from torch import Tensor

from vimem.backbones.base import Encoding
from vimem.backbones.registry import load_backbone
from vimem.errors import VimemError
from vimem.shortcuts import EXACT, Shortcuts
from vimem.video.frames import Sampling, Window

FrameName = tuple[int, float, float]  # a frame's source, its window's start and its own time
PerFrame = Callable[[Tensor], Tensor]  # from (N, ...) to (N, ...)


@dataclass(eq=False)
class Batch:
    """Hands out pixels on the device, and runs each network once per frame, however many features read it."""

    windows: list[Window]
    device: torch.device
    sources: list[int]  # which clip each window is from
    shortcuts: Shortcuts = EXACT
    trace: bool = False  # keep what is needed for gradients with respect to the backbones' tokens
    last_blocks: dict[str, set[int]] = field(default_factory=dict)  # by backbone, where a feature reads its tokens
    encoded: dict[tuple[str, str], tuple[dict[FrameName, int], list[Encoding]]] = field(default_factory=dict)

    def pixels(self, sampling: Sampling) -> Tensor:
        """(B, T, H, W, C) uint8."""
        return self._on_device([window.frames[sampling].pixels for window in self.windows])

    def sounds(self) -> list[Tensor | None]:
        """Each window's (samples,) mono sound at 16 kHz, or None if it is silent or has none."""
        return [None if w.sound is None else torch.tensor(w.sound, device=self.device) for w in self.windows]

    def per_frame(self, sampling: Sampling, compute: PerFrame) -> Tensor:
        """(B, T, ...) from a function of (N, H, W, C) uint8 frames. A repeated frame, as in a still, goes in once."""
        frames, rows = self._new_frames(sampling, {})
        return compute(self._on_device(frames))[rows]

    def encode(self, backbone: str, sampling: Sampling, part: str | int, then: PerFrame | None = None) -> Tensor:
        """(B, T, ...) a part of each frame's Encoding, or what `then` makes of it, once for each frame.

        A number stands for the tokens at the input of that many last blocks.
        """
        seen, encodings = self.encoded.setdefault((backbone, sampling.fit), ({}, []))
        frames, rows = self._new_frames(sampling, seen)
        if frames:
            traced = self.trace and sampling.fit == "stretch"  # the view that covers the whole picture
            network = load_backbone(backbone, self.device, int8=self.shortcuts.int8)
            with torch.set_grad_enabled(traced):
                encodings.append(network(self._on_device(frames), self.last_blocks.get(backbone, ()), traced))
        parts = torch.cat([one.tokens[part] if isinstance(part, int) else getattr(one, part) for one in encodings])
        if then is None:
            return parts[rows]
        used, rows = rows.unique(return_inverse=True)
        return then(parts[used])[rows]

    def attributions(self, backbone: str, sampling: Sampling, score: Tensor) -> Tensor:
        """(B, T, rows, columns): about how much `score` would fall if a patch were like its frame's average."""
        seen, encodings = self.encoded[backbone, sampling.fit]
        traced = [encoding.tokens[max(encoding.tokens)] for encoding in encodings]
        gradients = torch.autograd.grad(score, traced, retain_graph=True, materialize_grads=True)
        rows, columns = self.encode(backbone, sampling, "maps").shape[2:4]
        tokens, gradient = (torch.cat(parts).detach()[:, -rows * columns :] for parts in (traced, gradients))
        attributions = (gradient * (tokens - tokens.mean(1, keepdim=True))).sum(2).view(-1, rows, columns)
        return attributions[self._new_frames(sampling, seen)[1]]

    def _new_frames(self, sampling: Sampling, seen: dict[FrameName, int]) -> tuple[list[np.ndarray], Tensor]:
        """The frames that are not in `seen`, which gains them, and (B, T) each frame's number there."""
        new, rows = [], []
        for source, window in zip(self.sources, self.windows, strict=True):
            frames = window.frames[sampling]
            for time_s, pixels in zip(frames.times_s, frames.pixels, strict=True):
                if (name := (source, window.start_s, time_s)) not in seen:
                    seen[name] = len(seen)
                    new.append(pixels)
                rows.append(seen[name])
        return new, torch.tensor(rows).view(len(self.windows), -1).to(self.device, non_blocking=True)

    def _on_device(self, arrays: list[np.ndarray]) -> Tensor:
        # From pinned memory, the copy overlaps whatever the GPU is still doing.
        stacked = torch.empty(len(arrays), *arrays[0].shape, dtype=torch.uint8, pin_memory=self.device.type == "cuda")
        np.stack(arrays, out=stacked.numpy())
        return stacked.to(self.device, non_blocking=True)


def join_rows(arrays: Sequence[np.ndarray], name: str) -> np.ndarray:
    """Concatenate a feature's (W, ...) arrays. One with no columns, from windows that lack it, counts as zeros."""
    filled = [array for array in arrays if array.size] or arrays
    if len(shapes := {array.shape[1:] for array in filled}) > 1:
        raise VimemError(f"{name} has the shape {shapes.pop()} for one clip and {shapes.pop()} for another")
    like = filled[0]
    return np.concatenate([one if one.size else np.zeros((len(one), *like.shape[1:]), like.dtype) for one in arrays])
