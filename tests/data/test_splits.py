import numpy as np
import pandas as pd
import pytest
from sklearn.model_selection import train_test_split

from vimem.data.splits import choose_splits, folds, group_labels, hold_out
from vimem.errors import VimemError

UNEVEN = np.repeat(np.arange(64), [250, 90, 60, 40, *[20] * 20, *[4] * 40])


def test_shared_captions_and_groups_connect_clips():
    rows = pd.DataFrame(
        {
            "captions": [("a-dog",), ("A dog.", "pet"), (), ("pet",), (), (), ("x",)],
            "group": ["", "", "x", "X", "", "", ""],
        }
    )
    assert list(group_labels(rows, by_group=True)) == [0, 0, 0, 0, 1, 2, 3]
    assert list(group_labels(rows, by_group=False)) == list(range(7))


def test_whole_groups_are_held_out_near_the_fraction():
    seen = set()
    for seed in range(20):
        kept, held = hold_out(UNEVEN, 0.2, seed)
        assert sorted([*kept, *held]) == list(range(1000))
        assert not set(UNEVEN[kept]) & set(UNEVEN[held])
        assert abs(len(held) - 200) <= 4
        assert list(held) == list(hold_out(UNEVEN, 0.2, seed)[1])
        seen.add(tuple(held))
    assert len(seen) == 20


def test_without_groups_it_is_a_plain_random_split():
    assert set(hold_out(np.arange(815), 0.2, 3)[1]) == set(
        train_test_split(range(815), test_size=0.2, random_state=3)[1]
    )


@pytest.mark.parametrize("groups", [np.arange(1000), UNEVEN])
def test_folds_hold_out_every_clip_once(groups):
    splits = folds(groups, 5, seed=0)
    assert sorted(np.concatenate([held for _, held in splits])) == list(range(1000))
    assert all(180 <= len(held) <= 250 and not set(groups[kept]) & set(groups[held]) for kept, held in splits)
    assert {tuple(held) for _, held in splits} != {tuple(held) for _, held in folds(groups, 5, seed=1)}


@pytest.mark.parametrize("sizes", [[100], [50, 50], [96, 1, 1, 1, 1]])
def test_groups_that_are_too_coarse_are_an_error(sizes):
    groups = np.repeat(np.arange(len(sizes)), sizes)
    for split, amount in ((hold_out, 0.2), (folds, 5)):
        with pytest.raises(VimemError, match=r"data\.grouped=false"):
            split(groups, amount, 0)


@pytest.mark.parametrize(("split", "amount"), [(hold_out, 0), (hold_out, 0.99), (hold_out, 20), (folds, 1), (folds, 6)])
def test_an_impossible_amount_is_an_error(split, amount):
    with pytest.raises(VimemError):
        split(np.arange(10), amount, 0)


@pytest.mark.parametrize(
    ("sizes", "count", "fraction", "expected"),
    [
        ([1] * 10, None, 0.2, 5),
        ([1] * 490, None, 0.2, 5),
        ([1] * 500, None, 0.2, 1),
        ([1] * 60, 1, 0.2, 1),
        ([1] * 500, 3, 0.2, 3),
        ([1] * 60, None, 0.1, 10),
        ([1] * 60, None, 0.5, 2),
        ([1] * 10, None, 0.01, 5),
        ([50] * 20, None, 0.2, 5),
        ([20] * 3, None, 0.2, 3),
    ],
)
def test_small_data_is_cross_validated_unless_told_otherwise(sizes, count, fraction, expected):
    assert len(choose_splits(np.repeat(np.arange(len(sizes)), sizes), count, fraction, 0)) == expected
