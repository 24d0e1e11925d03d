"""How alike each pair of images is, by each feature. No score is used, so one kernel serves every split."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics.pairwise import euclidean_distances
from sklearn.preprocessing import StandardScaler

from vimem.attention import descriptors
from vimem.attention.words import learn_vocabulary, word_pyramid
from vimem.attention.workers import for_each_image, in_parallel
from vimem.features.rare import stretched
from vimem.features.visibility import attention_features

LOCAL = {  # the descriptor, and the size of its vocabulary
    "sift": (descriptors.dense_sift, 200),
    "hog": (descriptors.hog_2x2, 300),
    "ssim": (descriptors.self_similarity, 300),
}
RBF = ("gist", "coverage", "visibility", "attention")
VOCABULARY_IMAGES, SAMPLES_PER_IMAGE = 300, 100
BLOCK = 64  # rows intersected at a time; two blocks stay in the processor's cache


def feature_kernels(paths: Sequence[Path], seed: int) -> dict[str, np.ndarray]:
    """An (images, images) kernel for each of RBF, LOCAL and "pixels"."""
    attention, gist, pixels = map(np.array, zip(*for_each_image(_whole_image, paths, "GIST, attention"), strict=True))
    attention = StandardScaler().fit_transform(attention.astype(np.float64))  # V2 varies a hundredth as much as V1
    vectors = {"gist": gist, "coverage": attention[:, :1], "visibility": attention[:, 1:], "attention": attention}
    histograms = {"pixels": pixels} | _pyramids(paths, seed)
    return {name: rbf_kernel(vectors[name]) for name in RBF} | {
        name: intersection_kernel(rows, f"{name} kernel") for name, rows in histograms.items()
    }


def rbf_kernel(vectors: np.ndarray) -> np.ndarray:
    """exp(-squared distance / its mean). A power of this kernel is the same kernel at another width."""
    distances = euclidean_distances(vectors.astype(np.float64), squared=True)
    return np.exp(-distances / (distances.mean() or 1), dtype=np.float32)


def intersection_kernel(histograms: np.ndarray, label: str) -> np.ndarray:
    """The sum of the bin-wise minima of histograms that sum to 1, which is 1 less half their L1 distance."""
    count = len(histograms)
    kernel = np.empty((count, count), np.float32)

    def fill(start: int) -> None:
        rows = slice(start, start + BLOCK)
        for other in range(start, count, BLOCK):
            columns = slice(other, other + BLOCK)
            kernel[rows, columns] = 1 - cdist(histograms[rows], histograms[columns], "cityblock") / 2
            kernel[columns, rows] = kernel[rows, columns].T

    in_parallel(fill, range(0, count, BLOCK), label, "block")
    return kernel


def _whole_image(image: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    square = stretched(image, descriptors.SIDE_PX)
    return attention_features(image), descriptors.gist(square), descriptors.pixel_histogram(square)


def _local(image: np.ndarray) -> list[np.ndarray]:
    square = stretched(image, descriptors.SIDE_PX)
    return [describe(square) for describe, _ in LOCAL.values()]


def _pyramids(paths: Sequence[Path], seed: int) -> dict[str, np.ndarray]:
    def sample(image: np.ndarray) -> list[np.ndarray]:
        random = np.random.default_rng(seed)
        return [random.choice(np.concatenate(grid), SAMPLES_PER_IMAGE, replace=False) for grid in _local(image)]

    def pyramids(image: np.ndarray) -> list[np.ndarray]:
        return list(map(word_pyramid, _local(image), vocabularies))

    chosen = np.random.default_rng(seed).permutation(len(paths))[:VOCABULARY_IMAGES]
    samples = zip(*for_each_image(sample, [paths[index] for index in chosen], "vocabularies"), strict=True)
    vocabularies = [
        learn_vocabulary(np.concatenate(rows), words, seed)
        for rows, (_, words) in zip(samples, LOCAL.values(), strict=True)
    ]
    by_feature = zip(*for_each_image(pyramids, paths, "visual words"), strict=True)
    return dict(zip(LOCAL, map(np.array, by_feature), strict=True))
