"""Split clips so that those which belong together stay on one side."""

from contextlib import suppress

import numpy as np
import pandas as pd
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from sklearn.model_selection import GroupKFold, KFold, train_test_split

from vimem.data.captions import words
from vimem.errors import VimemError

Split = tuple[np.ndarray, np.ndarray]  # positions of the clips to train on, and of those held out

MIN_HELD_OUT_CLIPS = 100  # Spearman's standard error on fewer is over 0.1
MIN_HELD_OUT_GROUPS = 10
MAX_AUTO_FOLDS = 10


def group_labels(rows: pd.DataFrame, by_group: bool, duplicates: np.ndarray | None = None) -> np.ndarray:
    """(clips,) integers, equal for clips that a chain of duplicates connects, or `by_group` of captions and groups too.

    `duplicates` is (clips,) integers, equal for copies of one clip.
    """
    first_with: dict[object, int] = {}
    links = []
    if duplicates is not None:
        links += [(clip, first_with.setdefault(label, clip)) for clip, label in enumerate(duplicates)]
    if by_group:
        for clip, (captions, group) in enumerate(zip(rows["captions"], rows["group"], strict=True)):
            shared = [group.casefold(), *(tuple(words(caption)) for caption in captions)]
            links += [(clip, first_with.setdefault(key, clip)) for key in shared if key]
    return connect(len(rows), links)


def connect(count: int, links: list[tuple[int, int]]) -> np.ndarray:
    """(count,) integers, equal for the items that a chain of links connects."""
    graph = coo_array((np.ones(len(links)), tuple(np.array(links, int).reshape(-1, 2).T)), shape=(count, count))
    return connected_components(graph, directed=False)[1]


def split_clips(fixed: np.ndarray, groups: np.ndarray, count: int | None, fraction: float, seed: int) -> list[Split]:
    """Splits of all but the test clips, given the labels' own "train", "val" or "test" for each clip.

    Their validation clips are the held-out ones, unless `count` asks for folds.
    """
    if (fixed == "val").any() and (count or 1) == 1:
        return [(np.flatnonzero(fixed == "train"), np.flatnonzero(fixed == "val"))]
    clips = np.flatnonzero(fixed != "test")
    return [(clips[kept], clips[held]) for kept, held in choose_splits(groups[clips], count, fraction, seed)]


def choose_splits(groups: np.ndarray, count: int | None, fraction: float, seed: int) -> list[Split]:
    """`count` folds, where 1 is a single split that holds out `fraction` of the clips.

    With no count, it is that split if it holds out enough to measure on, or else folds of about that size.
    """
    if count is not None:
        return folds(groups, count, seed) if count > 1 else [hold_out(groups, fraction, seed)]
    _check_fraction(fraction)
    with suppress(VimemError):
        _, held = split = hold_out(groups, fraction, seed)
        if len(held) >= MIN_HELD_OUT_CLIPS and len(np.unique(groups[held])) >= MIN_HELD_OUT_GROUPS:
            return [split]
    for fewer in range(min(round(1 / fraction), MAX_AUTO_FOLDS), 2, -1):
        with suppress(VimemError):
            return folds(groups, fewer, seed)
    return folds(groups, 2, seed)


def hold_out(groups: np.ndarray, fraction: float, seed: int, strict: bool = True) -> Split:
    """Hold out whole groups, about `fraction` of the clips in all. Unless `strict`, the nearest share will do."""
    _check_fraction(fraction)
    wanted = max(1, round(fraction * len(groups)))
    if wanted >= len(groups):
        raise VimemError(f"too few clips to split: holding out {fraction:.0%} of {len(groups)} leaves none to train on")
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if sizes.max() == 1:
        kept, held = train_test_split(np.arange(len(groups)), test_size=wanted, random_state=seed)
        return np.sort(kept), np.sort(held)

    # scikit-learn's GroupShuffleSplit takes a share of the groups, which with uneven groups is any share of the clips.
    chosen, count = np.zeros(len(sizes), bool), 0
    for group in np.random.default_rng(seed).permutation(len(sizes)):
        if count + sizes[group] <= wanted:
            chosen[group], count = True, count + sizes[group]
    smallest_left = np.where(chosen, np.inf, sizes).argmin()
    if count + sizes[smallest_left] - wanted < wanted - count or not count:
        chosen[smallest_left], count = True, count + sizes[smallest_left]
    if (strict and not wanted / 2 <= count <= wanted * 2) or count == len(groups):
        raise _too_coarse(f"hold out about {wanted} of {len(groups)} clips", sizes)
    return np.flatnonzero(~chosen[members]), np.flatnonzero(chosen[members])


def folds(groups: np.ndarray, count: int, seed: int) -> list[Split]:
    """Splits of about equal size, which between them hold out every clip once."""
    if not 2 <= count <= len(groups) // 2:
        raise VimemError(
            f"cannot make {count} folds of {len(groups)} clips: it takes 2 folds or more, and 2 clips to rank in each"
        )
    _, members, sizes = np.unique(groups, return_inverse=True, return_counts=True)
    if sizes.max() == 1:
        return list(KFold(count, shuffle=True, random_state=seed).split(groups))
    if len(sizes) >= count:
        # GroupKFold balances the folds only when it does not shuffle, so the groups' numbers are shuffled for it.
        shuffled = np.random.default_rng(seed).permutation(len(sizes))[members]
        splits = list(GroupKFold(count).split(groups, groups=shuffled))
        if min(len(held) for _, held in splits) >= len(groups) / count / 4:
            return splits
    raise _too_coarse(f"make {count} folds of {len(groups)} clips", sizes)


def _check_fraction(fraction: float) -> None:
    if not 0 < fraction < 1:
        raise VimemError(f"the share of clips to hold out must lie between 0 and 1, not {fraction}")


def _too_coarse(aim: str, sizes: np.ndarray) -> VimemError:
    return VimemError(
        f"cannot {aim} and keep together duplicates and clips that share a caption or a group: they form "
        f"{len(sizes)} groups, the largest of {sizes.max()} clips; data.grouped=false ignores captions and groups"
    )
