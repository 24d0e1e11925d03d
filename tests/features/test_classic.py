"""The features that have no weights, against independent references and cases worked out on paper."""

import colorsys

import numpy as np
import pytest
import torch
from scipy.stats import rankdata
from skimage.feature import hog

from tests.clips import pan
from vimem.attention import attention_features
from vimem.features.attention import Attention
from vimem.features.color_histogram import ColorHistogram, hsv_histograms
from vimem.features.hmp import BINS, Hmp, motion_patterns
from vimem.features.hog import Hog
from vimem.features.optical_flow import OpticalFlow, flow_statistics


def test_hog_is_scikit_images_on_windows_that_do_not_overlap(run_feature, photos):
    values, frames = run_feature(Hog(), photos["astronaut"])
    expected = hog(frames[0, ..., 0], 9, (16, 16), (2, 2), feature_vector=False)[::2, ::2]
    np.testing.assert_allclose(values.reshape(3, -1)[0], expected.ravel(), atol=2e-3)


def test_colour_histogram_agrees_with_colorsys(run_feature, photos):
    values, frames = run_feature(ColorHistogram(), photos["coffee"])
    hsv = np.array([colorsys.rgb_to_hsv(*pixel) for pixel in frames[0].reshape(-1, 3).tolist()]) / (1, 1, 256)
    expected = [np.histogram(np.minimum(channel + 1e-9, 1), 64, (0, 1))[0] / len(hsv) for channel in hsv.T]
    np.testing.assert_allclose(values.reshape(3, 3, 64)[0], expected, atol=1e-6)


def test_black_and_pure_blue_fall_in_the_right_bins():
    bins = hsv_histograms(torch.tensor([[[[0, 0, 0]]], [[[0, 0, 255]]]], dtype=torch.uint8)).argmax(-1)
    assert bins.tolist() == [[0, 0, 0], [42, 63, 63]]


def macroblocks(*frames):
    """Three frames' 2x2 means as one moment of 16x16 luma."""
    return torch.tensor(np.kron(np.array(frames).reshape(1, 1, 3, 2, 2), np.ones((8, 8))))


def test_hmp_of_a_case_worked_on_paper():
    # The current four are all equal, the first of the 75 orderings. They exceed 0, 1, 2 and 1 of their own neighbours
    # in time, so the bin is 0 + 3 + 18 + 27.
    shares = motion_patterns(macroblocks([9, 1, 1, 9], [5, 5, 5, 5], [9, 9, 1, 1]))[0]
    assert shares.shape == (BINS,) and shares[48] == 1


def test_hmp_skips_only_blocks_that_are_both_flat_and_unchanged():
    assert motion_patterns(macroblocks(*[[5, 5, 5, 5]] * 3)).sum() == 0
    assert motion_patterns(macroblocks(*[[4, 3, 2, 1]] * 3))[0, 81 * 74] == 1  # the last ordering, and no change


def test_hmp_tells_all_75_orderings_apart():
    rng, patterns = np.random.default_rng(0), {}
    for means in rng.integers(0, 4, (1500, 4)):
        found = int(motion_patterns(macroblocks([9] * 4, means, [9] * 4)).argmax()) // 81
        assert patterns.setdefault(tuple(rankdata(means, "dense")), found) == found
    assert sorted(patterns.values()) == list(range(75))


def test_hmp_of_a_still_has_no_temporal_pattern(run_feature, photos):
    shares = run_feature(Hmp(), photos["rocket"])[0].reshape(75, 81) ** 2
    assert shares[:, 0].sum() == pytest.approx(1, abs=1e-2)


def test_flow_finds_the_speed_and_direction_of_a_pan(run_feature, photos):
    frames = np.stack(pan(photos["coffee"][:176], frames=65, margin=64))  # 320 wide, and a pixel leftward per frame
    means = run_feature(OpticalFlow(), frames)[0][:18]
    assert np.expm1(means[[0, 3]]) == pytest.approx(24, rel=0.1)
    assert np.expm1(means[7]) < 2 and means[10:].argmax() == 4


def test_flow_tells_a_moving_object_from_the_camera():
    flow = np.zeros((176, 320, 2))
    flow[40:100, 100:180, 1] = 50
    speeds = np.expm1(flow_statistics(flow)[:10])
    assert speeds[3:7].max() < 0.1 and speeds[7] == pytest.approx(50 * 60 * 80 / 176 / 320, rel=0.1)


def test_attention_is_the_studys_17_numbers(run_feature, photos):
    values, frames = run_feature(Attention(), photos["chelsea"])
    np.testing.assert_allclose(values, attention_features(frames[0]), atol=1e-6)
