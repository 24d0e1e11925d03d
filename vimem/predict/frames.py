"""Frames that a caller holds in memory, in the forms that the reader takes."""

import sys
from typing import Any

import numpy as np
from PIL import Image

from vimem.errors import ClipError


def is_in_memory(clip: Any) -> bool:
    torch = sys.modules.get("torch")  # whoever has a tensor has imported it
    return isinstance(clip, np.ndarray | Image.Image) or bool(torch and torch.is_tensor(clip))


def as_source(clip: Any) -> np.ndarray | Image.Image:
    """A tensor follows torchvision: channels first, and uint8 or floats from 0 to 1. It may have its channels last."""
    if isinstance(clip, np.ndarray | Image.Image):
        return clip
    frames = clip.detach()
    if frames.is_floating_point() and frames.numel():
        low, high = (float(end) for end in frames.aminmax())
        if not -0.001 <= low <= high <= 1.001:
            raise ClipError(f"a tensor of floats must lie between 0 and 1, and not from {low:.3g} to {high:.3g}")
        frames = frames.float().mul(255).round_().byte()
    if frames.ndim in (3, 4) and frames.shape[-1] != 3:
        if frames.shape[-3] not in (1, 3):
            raise ClipError(f"a tensor must have the shape (T, 3, H, W) or (3, H, W), not {tuple(frames.shape)}")
        frames = frames.movedim(-3, -1).expand(*frames.shape[:-3], *frames.shape[-2:], 3)
    return frames.cpu().numpy()
