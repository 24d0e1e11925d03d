"""The groups of images that are not independent of each other, as training finds them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd

from vimem.data.splits import group_labels

log = logging.getLogger(__name__)


def find_groups(rows: pd.DataFrame, paths: Sequence[Path]) -> np.ndarray:
    """(images,) integers, equal for images that share a `group` or one of their `captions`, or are near-duplicates."""
    groups = group_labels(rows, by_group=True, duplicates=_duplicates(paths) if paths else None)
    if note := describe_groups(groups):
        log.info(note)
    return groups


def _duplicates(paths: Sequence[Path]) -> np.ndarray:
    import torch  # slow to import, and a mistake in the tables should not wait for it

    from vimem.cache import Cache
    from vimem.leaks.duplicates import find_duplicates

    return find_duplicates(paths, torch.device("cpu"), Cache())


def describe_groups(groups: np.ndarray | pd.Series) -> str:
    if (count := len(set(groups))) == len(groups):
        return ""
    return (
        f"The {len(groups):,} images form {count:,} groups, by shared group names, captions and near-duplicates. "
        "Splits keep a group on one side, and intervals and tests take the group as their unit."
    )
