"""Local descriptors as visual words, counted in a spatial pyramid (Lazebnik, Schmid and Ponce, 2006)."""

import numpy as np
from sklearn.cluster import MiniBatchKMeans

LEVEL_WEIGHTS = {1: 0.25, 2: 0.25, 4: 0.5}  # by the number of regions along a side


def learn_vocabulary(samples: np.ndarray, words: int, seed: int) -> np.ndarray:
    """(words, length) k-means centres of (n, length) descriptors."""
    return MiniBatchKMeans(words, batch_size=4096, n_init=1, random_state=seed).fit(samples).cluster_centers_


def word_pyramid(descriptors: np.ndarray, vocabulary: np.ndarray) -> np.ndarray:
    """(21 * words,), summing to 1, so that intersecting two of them gives the pyramid match kernel."""
    rows, columns, length = descriptors.shape
    words = len(vocabulary)
    nearness = descriptors.reshape(-1, length) @ vocabulary.T - (vocabulary**2).sum(axis=1) / 2
    nearest = nearness.argmax(axis=1).reshape(rows, columns)
    down, across = (np.arange(rows)[:, None] + 0.5) / rows, (np.arange(columns) + 0.5) / columns
    levels = []
    for side, weight in LEVEL_WEIGHTS.items():
        region = (down * side).astype(int) * side + (across * side).astype(int)
        levels.append(weight * np.bincount((region * words + nearest).ravel(), minlength=side**2 * words))
    return (np.concatenate(levels) / nearest.size).astype(np.float32)
