"""The groups of images that are not independent of each other, as training finds them."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
import pandas as pd
import torch

from vimem.data.splits import group_labels
from vimem.features.cache import Cache
from vimem.features.duplicates import find_duplicates

log = logging.getLogger(__name__)


def find_groups(rows: pd.DataFrame, paths: Sequence[Path]) -> np.ndarray:
    """(images,) integers, equal for images that share a `group` or one of their `captions`, or are near-duplicates."""
    duplicates = find_duplicates(paths, torch.device("cpu"), Cache()) if paths else None
    groups = group_labels(rows, by_group=True, duplicates=duplicates)
    if note := describe_groups(groups):
        log.info(note)
    return groups


def describe_groups(groups: np.ndarray | pd.Series) -> str:
    if (count := len(set(groups))) == len(groups):
        return ""
    return (
        f"The {len(groups):,} images form {count:,} groups, by shared group names, captions and near-duplicates. "
        "Splits keep a group on one side, and intervals and tests take the group as their unit."
    )
