"""Mancas and Le Meur's 17 attention numbers: saliency coverage, and how well structures survive blurring."""

import cv2
import numpy as np

from vimem.features.rare import rare_saliency, stretched, unit_range

SIDE_PX = 256  # the size of the pictures in the paper
SIGMAS_PX = tuple(0.8 * 1.6**step for step in range(8))  # from about a 3x3 kernel to 21 px, which leaves only the gist
NAMES = ("coverage", *(f"v{kind}_{step}" for kind in (1, 2) for step in range(1, len(SIGMAS_PX) + 1)))


def attention_features(image: np.ndarray) -> np.ndarray:
    """(17,) float32 for an (H, W, 3) uint8 RGB picture: RARE's coverage, then V1 (8), then V2 (8)."""
    return np.array([coverage(rare_saliency(image)), *visibility(image)], np.float32)


def coverage(saliency: np.ndarray) -> float:
    """The mean of a map once it is scaled to run from 0 to 1: low where one region stands out."""
    return float(unit_range(saliency).mean())


def visibility(image: np.ndarray) -> np.ndarray:
    """(16,): V1 correlates the picture with each of its 8 low-passed versions, V2 each version with the next."""
    return np.mean([_channel_visibility(channel) for channel in cv2.split(stretched(image, SIDE_PX))], axis=0)


def _channel_visibility(channel: np.ndarray) -> np.ndarray:
    # A Gaussian blur with mirrored borders scales each DCT coefficient, and the DCT keeps dot products.
    # So every correlation follows from one power spectrum, and no blurred picture is ever made.
    if channel.min() == channel.max():
        return np.ones(2 * len(SIGMAS_PX))  # blurring changes nothing
    power = cv2.dct(channel.astype(np.float64)) ** 2 + 1e-12  # fine stripes would blur to exactly nothing
    power[0, 0] = 0  # the mean
    radians_per_px = np.pi * np.arange(SIDE_PX) / SIDE_PX
    gains = np.exp(-0.5 * np.outer((0, *SIGMAS_PX), radians_per_px) ** 2)  # (9, SIDE_PX), along either axis

    def covariance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        both = first * second
        return (both @ power * both).sum(axis=1)

    spread = np.sqrt(covariance(gains, gains))
    v1 = covariance(gains[:1], gains[1:]) / (spread[0] * spread[1:])
    v2 = covariance(gains[:-1], gains[1:]) / (spread[:-1] * spread[1:])
    return np.concatenate([v1, v2])
