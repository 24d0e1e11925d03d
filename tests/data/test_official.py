from contextlib import suppress

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from vimem.data.official import OFFICIAL_LENGTHS, find_official, read_official
from vimem.errors import ClipError

TEXTS = {
    "c3d": "0.5 " * 101,
    "hmp": "1:2 6075:6\n",
    "inception": "0:0.25 999:0.5 ",
    "color_histogram": "0:1 255:3\r\n7:9\r\n8:2 9:2\r\n",
    "hog": "0.1:1 0.7:3",
    "lbp": "2 " * 122,
    "aesthetics": ",".join(["-1.5"] * 109),
}
seeded = settings(derandomize=True, deadline=None, max_examples=60, database=None)


def read(folder, name, text):
    for ending in ("", "-0", "-56", "-112"):
        (folder / f"video10{ending}.txt").write_text(text)
    return read_official(name, folder, "video10.webm")


@pytest.mark.parametrize("name", OFFICIAL_LENGTHS)
def test_each_feature_has_its_length(tmp_path, name):
    values = read(tmp_path, name, TEXTS[name])
    assert (values.shape, values.dtype) == ((OFFICIAL_LENGTHS[name],), np.float32)
    assert read_official(name, tmp_path, "video1.webm") is None
    np.testing.assert_array_equal(read_official(name, tmp_path, "10"), values)
    np.testing.assert_array_equal(read_official(name, tmp_path, "sources/video10.mp4"), values)


def test_histograms_are_shares_in_the_right_bins(tmp_path):
    assert list(read(tmp_path, "hmp", TEXTS["hmp"])[[0, 6074]]) == [0.25, 0.75]
    channels = read(tmp_path, "color_histogram", TEXTS["color_histogram"]).reshape(3, 3, 256)[2]
    assert list(channels[[0, 0, 1, 2], [0, 255, 7, 9]]) == [0.25, 0.75, 1, 0.5]
    np.testing.assert_allclose(read(tmp_path, "hog", TEXTS["hog"])[:32], [0.1] * 8 + [0.7] * 24)


def test_key_frames_are_joined_in_time_order_and_all_needed(tmp_path):
    for frame in (0, 56, 112):
        (tmp_path / f"video1-{frame}.txt").write_text(f"{frame}:0.5")
    assert list(np.flatnonzero(read_official("inception", tmp_path, "video1.webm"))) == [0, 1056, 2112]
    (tmp_path / "video1-56.txt").unlink()
    with pytest.raises(ClipError, match=r"video1-56\.txt"):
        read_official("inception", tmp_path, "video1.webm")


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("c3d", "", "empty"),
        ("c3d", "0.5 " * 100, "100 numbers"),
        ("c3d", "nan " * 101, "not finite"),
        ("hmp", "0:1", "bins run from 1 to 6075"),
        ("hmp", "1:1 1:2", "twice"),
        ("hmp", "1:1 2:", "pairs"),
        ("hmp", "1:-1", "negative"),
        ("inception", "1000:1", "bin 1000"),
        ("color_histogram", "1:1\n2:2", "2 lines"),
    ],
)
def test_a_damaged_file_is_named(tmp_path, name, text, cause):
    with pytest.raises(ClipError, match=rf"video10.*\.txt is damaged: .*{cause}"):
        read(tmp_path, name, text)


def test_folders_are_found_from_any_level_and_orb_is_not(tmp_path):
    for folder in ("C3D", "InceptionV3", "ColorHistogram", "ORB"):
        (tmp_path / "features" / folder).mkdir(parents=True)
        (tmp_path / "features" / folder / "video1.txt").touch()
    (tmp_path / "features/HMP").mkdir()
    assert set(find_official(tmp_path)) == {"c3d", "inception", "color_histogram"}
    assert find_official(tmp_path / "features") == find_official(tmp_path)
    assert find_official(tmp_path / "features/C3D") == {"c3d": tmp_path / "features/C3D"}


@seeded
@given(st.dictionaries(st.integers(1, 6075), st.floats(1e-6, 1e6), min_size=1))
def test_any_sparse_histogram_comes_back(tmp_path_factory, counts):
    values = read(tmp_path_factory.getbasetemp(), "hmp", " ".join(f"{bin}:{count}" for bin, count in counts.items()))
    assert np.count_nonzero(values) == len(counts)
    np.testing.assert_allclose(values[np.array(list(counts)) - 1] * sum(counts.values()), [*counts.values()], rtol=1e-6)


@seeded
@given(st.sampled_from(list(TEXTS)), st.integers(0, 20), st.text("0123456789:.-e ,\nnaif", max_size=6))
def test_any_damage_gives_sound_numbers_or_a_clip_error(tmp_path_factory, name, position, damage):
    with suppress(ClipError):
        values = read(tmp_path_factory.getbasetemp(), name, TEXTS[name][:position] + damage + TEXTS[name][position:])
        assert values.shape == (OFFICIAL_LENGTHS[name],)
        assert np.isfinite(values).all()
