"""How far observers look at the same places in one image: 1 is perfect agreement.

Both measures take `points`, (fixations, 2) x and y in pixels inside an image whose `size` is (width, height).
"""

import numpy as np

GRID_CELLS = 100  # along the longer side
BLUR = 0.03  # of the longer side: about a degree of visual angle on a usual display


def fixation_map(points: np.ndarray, size: np.ndarray) -> np.ndarray:
    """(rows, columns): a Gaussian around each fixation, summed."""
    cells = _cells(size)
    across, down = (
        np.exp(-0.5 * (((np.arange(count) + 0.5) * side / count - place[:, None]) / (BLUR * size.max())) ** 2)
        for place, side, count in zip(points.T, size, cells, strict=True)
    )
    return down.T @ across


def roc_congruency(points: np.ndarray, observers: np.ndarray, size: np.ndarray) -> float:
    """The area under the ROC curve with which the others' map tells an observer's fixations from the whole image.

    It is the mean over the observers, each left out in turn. Chance is 0.5.
    """
    own = [points[observers == observer] for observer in np.unique(observers)]
    if len(own) < 2:
        return np.nan
    maps = np.array([fixation_map(seen, size) for seen in own])
    # Sum those before and after: taking one's own map from the total would leave its rounding error where one looked.
    others = np.zeros_like(maps)
    others[1:] += np.cumsum(maps[:-1], axis=0)
    others[:-1] += np.cumsum(maps[:0:-1], axis=0)[::-1]
    areas = []
    for seen, density in zip(own, others, strict=True):
        columns, rows = (seen * _cells(size) // size).astype(int).T
        everywhere, fixated = np.sort(density, axis=None), density[rows, columns]
        below = (everywhere.searchsorted(fixated, "left") + everywhere.searchsorted(fixated, "right")) / 2
        areas.append(below.mean() / density.size)
    return float(np.mean(areas))


def box_congruency(points: np.ndarray, ordinals: np.ndarray, size: np.ndarray) -> float:
    """The share of the image outside the box around everyone's first fixation, second, and so on, averaged.

    Fewer people make a smaller box, so a step counts only while at least half of them, and two, are still looking.
    """
    steps, lookers = np.unique(ordinals, return_counts=True)
    counted = steps[lookers >= max(2, lookers.max(initial=0) / 2)]
    areas = [np.ptp(points[ordinals == step], axis=0).prod() for step in counted]
    return float(1 - np.mean(areas) / size.prod()) if areas else np.nan


def _cells(size: np.ndarray) -> np.ndarray:
    return np.ceil(GRID_CELLS * size / size.max()).astype(int)
