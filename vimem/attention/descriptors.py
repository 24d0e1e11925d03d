"""The descriptors of Isola et al. (2011). Each takes a (256, 256, 3) uint8 RGB picture.

The local ones return (rows, columns, length) float32: a descriptor every 8 pixels.
"""

from functools import cache

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

SIDE_PX = 256
GIST_MARGIN_PX = 32
SEARCH_RADIUS = 20  # of self-similarity, in pixels of the half-size picture
RING_EDGES, SECTORS = (2, 5, 10, SEARCH_RADIUS), 10
NOISE_SSD = 2000.0  # between two 3x3 colour patches that differ only by noise of about 6 grey levels


def pixel_histogram(image: np.ndarray) -> np.ndarray:
    """(512,): the share of the pixels in each cell of an 8x8x8 RGB cube."""
    counts = cv2.calcHist([image], [0, 1, 2], None, [8, 8, 8], [0, 256] * 3).ravel()
    return counts / counts.sum()


def gist(image: np.ndarray) -> np.ndarray:
    """(512,): Oliva and Torralba's Gabor energy, at 4 scales and 8 orientations, on a 4x4 grid."""
    low_pass, gabors = _gist_filters()

    def local_mean(values: np.ndarray) -> np.ndarray:
        return fft.ifft2(fft.fft2(values) * low_pass).real

    log_luma = np.pad(np.log1p(_luma(image)), GIST_MARGIN_PX, "symmetric")
    detail = log_luma - local_mean(log_luma)
    spectrum = fft.fft2(detail / (0.2 + np.sqrt(np.abs(local_mean(detail**2)))))
    inside = np.s_[GIST_MARGIN_PX:-GIST_MARGIN_PX, GIST_MARGIN_PX:-GIST_MARGIN_PX]
    energies = (np.abs(fft.ifft2(spectrum * gabor, overwrite_x=True)[inside]) for gabor in gabors)
    return np.ravel([cv2.resize(energy, (4, 4), interpolation=cv2.INTER_AREA) for energy in energies])


def dense_sift(image: np.ndarray) -> np.ndarray:
    """(31, 31, 128): upright SIFT of 16-pixel patches, as 4x4 cells of 8 directions."""
    cells = _direction_cells(cv2.GaussianBlur(_luma(image), (0, 0), 1.0), directions=8, cell_px=4)
    patches = _stacked(cells, side=4, step=2)
    # The floor leaves a nearly flat patch short, where it would be noise blown up to full length.
    patches /= np.maximum(np.linalg.norm(patches, axis=-1, keepdims=True), 2.0)
    clipped = np.minimum(patches, 0.2)
    lengths = np.linalg.norm([patches, clipped], axis=-1, keepdims=True)
    return clipped * lengths[0] / (lengths[1] + 1e-9)


def hog_2x2(image: np.ndarray) -> np.ndarray:
    """(31, 31, 124): Felzenszwalb's 31 numbers for each 8-pixel cell, with 2x2 neighbours joined."""
    signed = _direction_cells(_luma(image), directions=18, cell_px=8)
    unsigned = signed[..., :9] + signed[..., 9:]
    energy = np.pad((unsigned**2).sum(axis=-1, keepdims=True), ((1, 1), (1, 1), (0, 0)), "edge")
    block_norms = np.sqrt(_stacked(energy, side=2).sum(axis=-1, keepdims=True) + 1e-4)
    around = _stacked(block_norms, side=2)[..., None]  # (32, 32, 4, 1): the four blocks that hold each cell
    clipped = np.minimum(np.concatenate([signed, unsigned], axis=-1)[:, :, None] / around, 0.2)  # (32, 32, 4, 27)
    cells = np.concatenate([clipped.sum(axis=2) / 2, clipped[..., :18].sum(axis=3) / 18**0.5], axis=-1)
    return _stacked(cells, side=2)


def self_similarity(image: np.ndarray) -> np.ndarray:
    """(32, 32, 30): Shechtman and Irani's best match of a patch in each of 3 rings and 10 sectors around it."""
    half = cv2.resize(image, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA).astype(np.float32)
    distances = _patch_distances(half)
    near = slice(SEARCH_RADIUS - 1, SEARCH_RADIUS + 2)
    tolerance = np.maximum(distances[near, near].max(axis=(0, 1)), NOISE_SSD)  # a sharp patch may match less exactly
    best = np.stack([distances[offsets].min(axis=0) for offsets in _log_polar_bins()])  # (30, points)
    return np.exp((best.min(axis=0) - best) / tolerance).T.reshape(32, 32, -1)  # the best match of all is 1


def _luma(image: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(image.astype(np.float32), cv2.COLOR_RGB2GRAY)


@cache
def _gist_filters() -> tuple[np.ndarray, np.ndarray]:
    """Transfer functions: a low pass that halves 4 cycles per picture, and the 32 Gabors, finest first."""
    cycles_per_px = fft.fftfreq(SIDE_PX + 2 * GIST_MARGIN_PX)
    frequency = cycles_per_px + 1j * cycles_per_px[:, None]
    low_pass = 0.5 ** ((np.abs(frequency) * SIDE_PX / 4) ** 2)
    radial = [np.exp(-3.5 * (np.abs(frequency) * 1.85**scale / 0.3 - 1) ** 2) for scale in range(4)]
    angular = [np.exp(-2 * np.pi * np.angle(frequency * np.exp(-1j * np.pi * turn / 8)) ** 2) for turn in range(8)]
    gabors = np.array([ring * wedge for ring in radial for wedge in angular])
    # Numbers too small for float32's normal range would slow the FFT several times over.
    return low_pass.round(9).astype(np.float32), gabors.round(9).astype(np.float32)


def _direction_cells(luma: np.ndarray, directions: int, cell_px: int) -> np.ndarray:
    """(rows, columns, directions): mean gradient strength, shared between the nearest directions and cells."""
    down, right = np.gradient(luma)
    strength = np.sqrt(right**2 + down**2).ravel()
    position = np.arctan2(down, right).ravel() * (directions / (2 * np.pi))
    lower = np.floor(position)
    pixel, direction = np.arange(luma.size), lower.astype(np.intp)
    planes = np.zeros((directions, luma.size), np.float32)
    planes[direction, pixel] = strength * (1 + lower - position)  # a negative direction counts from the end
    planes[direction + 1, pixel] = strength * (position - lower)
    pixels_in_cells = (np.arange(SIDE_PX, dtype=np.float32) + 0.5) / cell_px - 0.5
    cells = np.arange(SIDE_PX // cell_px, dtype=np.float32)[:, None]
    pooling = np.maximum(1 - np.abs(pixels_in_cells - cells), 0) / cell_px  # (cells, SIDE_PX)
    return (pooling @ planes.reshape(directions, *luma.shape) @ pooling.T).transpose(1, 2, 0)


def _stacked(cells: np.ndarray, side: int, step: int = 1) -> np.ndarray:
    """Join the vectors of each square of `side` x `side` cells, row by row."""
    squares = sliding_window_view(cells, (side, side), axis=(0, 1))[::step, ::step]
    return squares.transpose(0, 1, 3, 4, 2).copy().reshape(*squares.shape[:2], -1)


def _patch_distances(image: np.ndarray) -> np.ndarray:
    """(41, 41, points): the squared distance from every fourth 3x3 patch to each patch around it."""
    reach = SEARCH_RADIUS + 1
    padded = np.pad(image, ((reach, reach), (reach, reach), (0, 0)), "symmetric")

    def surroundings(values: np.ndarray, radius: int) -> np.ndarray:
        """(..., 2 * radius + 1, 2 * radius + 1, points). With the points last, the sums below run along memory."""
        windows = sliding_window_view(values, (2 * radius + 1,) * 2, axis=(0, 1))[2::4, 2::4]
        return np.moveaxis(windows, (0, 1), (-2, -1)).reshape(*windows.shape[2:], -1)

    # |a - b|² = |a|² + |b|² - 2ab, which is exact here: the terms are whole numbers that fit in float32.
    energy = cv2.boxFilter((padded**2).sum(axis=-1), -1, (3, 3), normalize=False)[1:-1, 1:-1]
    energies = surroundings(energy, SEARCH_RADIUS)
    patches = sliding_window_view(surroundings(padded, reach), (3, 3), axis=(1, 2))  # (3, 41, 41, points, 3, 3)
    products = np.einsum("cyxnij,cnij->yxn", patches, patches[:, SEARCH_RADIUS, SEARCH_RADIUS])
    return energies + energies[SEARCH_RADIUS, SEARCH_RADIUS] - 2 * products


@cache
def _log_polar_bins() -> list[tuple[np.ndarray, ...]]:
    """The offsets in each bin: ring by ring from the inside, and clockwise from the sector that points right."""
    y, x = np.mgrid[-SEARCH_RADIUS : SEARCH_RADIUS + 1, -SEARCH_RADIUS : SEARCH_RADIUS + 1]
    rings = np.digitize(np.hypot(x, y), RING_EDGES, right=True)
    sectors = np.round(np.arctan2(y, x) * SECTORS / (2 * np.pi)) % SECTORS
    return [np.nonzero((rings == ring) & (sectors == sector)) for ring in (1, 2, 3) for sector in range(SECTORS)]
