import time

import cv2
import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter
from skimage import data
from sklearn.metrics import roc_auc_score

from vimem.errors import VimemError
from vimem.features.rare import rare_saliency
from vimem.features.visibility import SIGMAS_PX, attention_features, coverage, visibility

CELL_PX = 48


def display(draw, odd):
    image = np.full((5 * CELL_PX, 7 * CELL_PX, 3), 128, np.uint8)
    for cell in np.ndindex(5, 7):
        draw(image, (np.array(cell[::-1]) + 0.5) * CELL_PX, cell == odd)
    return image


def peak_cell(image):
    saliency = rare_saliency(image)
    return tuple(np.array(np.unravel_index(saliency.argmax(), saliency.shape)) // CELL_PX)


@pytest.mark.parametrize("odd", [(0, 0), (1, 5), (4, 2)])
@pytest.mark.parametrize("colours", [((0, 112, 0), (220, 0, 0)), ((220, 0, 0), (0, 112, 0))])  # equal in luma
def test_the_odd_colour_pops_out(odd, colours):
    def disc(image, centre, is_odd):
        cv2.circle(image, centre.astype(int), 12, colours[is_odd], -1, cv2.LINE_AA)

    assert peak_cell(display(disc, odd)) == odd


@pytest.mark.parametrize("odd", [(0, 0), (1, 5), (4, 2)])
@pytest.mark.parametrize("degrees", [(0, 90), (90, 0), (45, 135), (90, 45)])
def test_the_odd_orientation_pops_out(odd, degrees):
    def bar(image, centre, is_odd):
        angle = np.radians(degrees[is_odd])
        reach = 15 * np.array([np.cos(angle), np.sin(angle)])
        cv2.line(image, (centre - reach).astype(int), (centre + reach).astype(int), (255, 255, 255), 3, cv2.LINE_AA)

    assert peak_cell(display(bar, odd)) == odd


def test_rare_has_no_centre_bias():
    noise = np.random.default_rng(0).integers(0, 256, (20, 128, 128, 3), np.uint8)
    mean = np.mean([rare_saliency(image) for image in noise], axis=0)
    assert mean[32:96, 32:96].mean() <= mean.mean()


def test_rare_predicts_fixations_on_pictures_it_was_not_tuned_on(open_data):
    fixations = pd.read_csv(open_data / "osie/fixations.csv").query("0 <= x < 800 and 0 <= y < 600")
    areas = []
    for file, seen in list(fixations.groupby("file"))[100::6]:
        saliency = rare_saliency(cv2.imread(str(open_data / "osie/images" / file), cv2.IMREAD_COLOR_RGB))
        fixated, everywhere = saliency[seen.y.astype(int), seen.x.astype(int)], saliency[4::8, 4::8].ravel()
        areas.append(roc_auc_score([1] * len(fixated) + [0] * len(everywhere), [*fixated, *everywhere]))
    assert np.mean(areas) > 0.72


def test_coverage_is_the_mean_of_the_scaled_map():
    assert coverage(np.array([[10, 10], [20, 50]], np.uint8)) == (0 + 0 + 0.25 + 1) / 4


def test_visibility_equals_blurring_and_correlating():
    image = cv2.resize(data.astronaut(), (256, 256), interpolation=cv2.INTER_AREA)
    versions = [gaussian_filter(image.astype(float), (sigma, sigma, 0)) for sigma in (0, *SIGMAS_PX)]

    def correlation(first, second):
        return np.mean([np.corrcoef(first[..., c].ravel(), second[..., c].ravel())[0, 1] for c in range(3)])

    v1 = [correlation(versions[0], later) for later in versions[1:]]
    v2 = [correlation(versions[step], versions[step + 1]) for step in range(8)]
    np.testing.assert_allclose(visibility(image), v1 + v2, atol=2e-4)


@pytest.mark.parametrize("size", [(256, 256), (400, 400), (1500, 1500)])
def test_resolution_hardly_matters(size):
    image = data.astronaut()
    resized = cv2.resize(image, size, interpolation=cv2.INTER_AREA if size[0] < 512 else cv2.INTER_CUBIC)
    np.testing.assert_allclose(attention_features(resized), attention_features(image), atol=0.01)


AWKWARD = {
    "flat": np.full((40, 70, 3), (201, 3, 77), np.uint8),
    "grey": np.dstack([data.camera()] * 3),
    "one pixel": np.zeros((1, 1, 3), np.uint8),
    "two pixels": np.array([[[0, 0, 0], [255, 9, 0]]], np.uint8),
    "strip": np.random.default_rng(0).integers(0, 256, (3, 3000, 3), np.uint8),
    "stripes": np.tile(np.array([255, 0, 0, 255], np.uint8)[:, None], (256, 64, 3)),
    "reversed view": data.astronaut()[::-1, ::2, ::-1],
}


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("image", AWKWARD.values(), ids=AWKWARD)
def test_awkward_pictures_give_finite_numbers(image):
    saliency, features = rare_saliency(image), attention_features(image)
    assert saliency.shape == image.shape[:2]
    assert saliency.min() == 0
    assert saliency.max() in (0, 1)
    assert features.shape == (17,)
    assert (np.abs(features) <= 1).all()


@pytest.mark.parametrize("image", [np.zeros((8, 8), np.uint8), np.zeros((8, 8, 3)), np.zeros((0, 8, 3), np.uint8)])
def test_other_arrays_are_refused(image):
    with pytest.raises(VimemError, match="uint8 RGB"):
        attention_features(image)


def test_the_17_numbers_take_under_60_ms():
    image = data.astronaut()[::2, ::2]

    def elapsed_s():
        start = time.perf_counter()
        attention_features(image)
        return time.perf_counter() - start

    assert min(elapsed_s() for _ in range(10)) < 0.060


def test_a_flat_picture_has_no_salient_region_and_loses_nothing_to_blur():
    assert attention_features(AWKWARD["flat"]).tolist() == [0] + [1] * 16
