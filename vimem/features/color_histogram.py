"""Hue, saturation and value histograms of the key frames."""

import torch
from torch import Tensor

from vimem.features.base import Feature
from vimem.features.batch import Batch
from vimem.video.frames import KEY, Sampling

BINS = 64
FRAMES = Sampling(KEY, (96, 176))


class ColorHistogram(Feature):
    name = "color_histogram"
    samplings = (FRAMES,)

    def __call__(self, batch: Batch) -> Tensor:
        return batch.per_frame(FRAMES, hsv_histograms).flatten(1)


def hsv_histograms(frames: Tensor) -> Tensor:
    """(N, H, W, 3) uint8 RGB -> (N, 3, 64): the share of pixels in each bin of each channel."""
    red, green, blue = frames.flatten(1, 2).float().unbind(-1)
    value = red.maximum(green).maximum(blue)
    chroma = value - red.minimum(green).minimum(blue)
    # Hue in sixths of a turn, times chroma. Whole numbers up to the one division keep bin edges the same everywhere.
    sixths = torch.where(value == green, blue - red + 2 * chroma, red - green + 4 * chroma)
    sixths = torch.where(value == red, green - blue + 6 * chroma * (green < blue), sixths)
    shares = [(sixths, 6 * chroma), (chroma, value), (value, torch.full_like(value, 256))]
    bins = torch.stack([(BINS * part / whole).nan_to_num(0) for part, whole in shares], 1).long().clamp(max=BINS - 1)
    counts = value.new_zeros(len(frames), 3, BINS).scatter_add_(2, bins, value.new_ones(1).expand(bins.shape))
    return counts / value.shape[1]
