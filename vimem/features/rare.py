"""Saliency as rarity, after RARE2012 (Riche et al., 2013): colours and orientations that are scarce stand out."""

import cv2
import numpy as np

from vimem.errors import VimemError

SIDE_PX = 128  # every picture is stretched to this square, so its resolution does not matter
MAP_SIDE_PX = 64
ORIENTATIONS, SCALES, LEVELS = 8, 3, 4
BINS = 32
FAINTEST_RANGE = 8.0  # grey levels; a map that spans less is not stretched, so noise does not become rare
BLUR_PX = 1.5


def _gabor_bank(wavelength_px: float = 4.0, sigma_px: float = 1.8, radius_px: int = 4) -> np.ndarray:
    """(ORIENTATIONS, 2, k, k): even and odd kernels that give 0 on flat ground and about 1 on a unit grating."""
    y, x = np.mgrid[-radius_px : radius_px + 1, -radius_px : radius_px + 1]
    envelope = np.exp(-(x**2 + y**2) / (2 * sigma_px**2))
    envelope /= envelope.sum()
    angles = np.arange(ORIENTATIONS)[:, None, None] * np.pi / ORIENTATIONS
    waves = np.exp(2j * np.pi * (x * np.cos(angles) + y * np.sin(angles)) / wavelength_px)
    kernels = 2 * envelope * (waves - (envelope * waves).sum(axis=(1, 2), keepdims=True))
    return np.stack([kernels.real, kernels.imag], axis=1).astype(np.float32)


GABORS = _gabor_bank()


def rare_saliency(image: np.ndarray) -> np.ndarray:
    """The (H, W) float32 saliency of an (H, W, 3) uint8 RGB picture, from 0 to 1. A flat picture's is all 0."""
    channels = _principal_channels(stretched(image, SIDE_PX))
    colour = _rarity(_to_map_size(channels).transpose(2, 0, 1))  # (3, h, w)
    energy = _gabor_energy(channels)
    texture = _rarity(energy.reshape(-1, MAP_SIDE_PX, MAP_SIDE_PX)).reshape(energy.shape)  # (3, ORIENTATIONS, h, w)
    within_channels = _fuse(np.stack([colour, _fuse(texture)], axis=1))
    saliency = cv2.GaussianBlur(_fuse(within_channels), (0, 0), BLUR_PX, borderType=cv2.BORDER_REFLECT)
    return unit_range(cv2.resize(saliency, image.shape[1::-1]))


def stretched(image: np.ndarray, side_px: int) -> np.ndarray:
    """An RGB picture as a (side_px, side_px, 3) uint8 square."""
    if image.ndim != 3 or image.shape[2] != 3 or image.dtype != np.uint8 or not image.size:
        raise VimemError(f"expected an (H, W, 3) uint8 RGB picture, but got {image.dtype} of shape {image.shape}")
    height, width = image.shape[:2]
    # INTER_AREA averages only if neither axis grows, so shrink first and enlarge after.
    shrunk = cv2.resize(image, (min(width, side_px), min(height, side_px)), interpolation=cv2.INTER_AREA)
    return cv2.resize(shrunk, (side_px, side_px), interpolation=cv2.INTER_CUBIC)


def unit_range(values: np.ndarray) -> np.ndarray:
    """Scale to run from 0 to 1. Values that are all equal become 0."""
    lifted = np.subtract(values, values.min(), dtype=np.float32)
    return lifted / (lifted.max() or 1)


def _principal_channels(image: np.ndarray) -> np.ndarray:
    pixels = image.reshape(-1, 3).astype(np.float64)
    pixels -= pixels.mean(axis=0)
    _, axes = np.linalg.eigh(pixels.T @ pixels)
    return (pixels @ axes).astype(np.float32).reshape(image.shape)


def _to_map_size(maps: np.ndarray) -> np.ndarray:
    # Halving bilinearly is the mean of 2x2 pixels, so one method serves every scale.
    return cv2.resize(maps, (MAP_SIDE_PX, MAP_SIDE_PX))


def _halved(maps: np.ndarray) -> np.ndarray:
    """A Gaussian pyramid's next level. Unlike cv2.pyrDown, it does not shift the picture up and to the left."""
    return cv2.resize(cv2.GaussianBlur(maps, (3, 3), 0, borderType=cv2.BORDER_REFLECT), None, fx=0.5, fy=0.5)


def _gabor_energy(channels: np.ndarray) -> np.ndarray:
    """(3, ORIENTATIONS, h, w): each channel's strongest response over the scales."""
    energy = np.zeros((ORIENTATIONS, MAP_SIDE_PX, MAP_SIDE_PX, 3), np.float32)
    for _ in range(SCALES):
        for strongest, kernels in zip(energy, GABORS, strict=True):
            even, odd = (cv2.filter2D(channels, -1, kernel, borderType=cv2.BORDER_REFLECT) for kernel in kernels)
            np.maximum(strongest, _to_map_size(cv2.magnitude(even, odd)), out=strongest)
        channels = _halved(channels)
    return energy.transpose(3, 0, 1, 2)


def _rarity(maps: np.ndarray) -> np.ndarray:
    """(n, h, w): the negative log of how often each value occurs in its map, averaged over a pyramid."""
    level = np.ascontiguousarray(maps.transpose(1, 2, 0))  # OpenCV filters all the maps at once as channels
    total = np.zeros_like(level)
    low = level.min(axis=(0, 1))
    bins_per_unit = (BINS - 1) / np.maximum(level.max(axis=(0, 1)) - low, FAINTEST_RANGE)
    for _ in range(LEVELS):
        total += _to_map_size(-np.log(_frequency((level - low) * bins_per_unit)))
        level = _halved(level)
    return total.transpose(2, 0, 1) / LEVELS


def _frequency(positions: np.ndarray) -> np.ndarray:
    """The histogram frequency of each of (h, w, n) positions from 0 to BINS - 1, within its own map.

    A value is shared between its two nearest bins, so a small change in the picture is a small change here.
    """
    height, width, count = positions.shape
    lower = np.clip(np.floor(positions), 0, BINS - 2)
    share = positions - lower
    index = lower.astype(np.intp) + BINS * np.arange(count)
    histogram = np.bincount(index.ravel(), 1 - share.ravel(), BINS * count)
    histogram += np.bincount(index.ravel() + 1, share.ravel(), BINS * count)
    frequency = (histogram / (height * width)).astype(np.float32)
    return frequency[index] * (1 - share) + frequency[index + 1] * share


def _fuse(maps: np.ndarray) -> np.ndarray:
    """Average (..., n, h, w) maps over n, each weighted by how far its peak stands above its mean."""
    weights = (maps.max(axis=(-2, -1), keepdims=True) - maps.mean(axis=(-2, -1), keepdims=True)) ** 2
    return (weights * maps).sum(axis=-3) / (weights.sum(axis=-3) + 1e-12)
