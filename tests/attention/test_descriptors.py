import cv2
import numpy as np
import pytest
from skimage import data, feature

from vimem.attention import descriptors
from vimem.attention.kernels import intersection_kernel, rbf_kernel
from vimem.attention.words import learn_vocabulary, word_pyramid

PHOTO = cv2.resize(data.astronaut(), (256, 256), interpolation=cv2.INTER_AREA)
GREY = cv2.cvtColor(PHOTO, cv2.COLOR_RGB2GRAY)
Y, X = np.mgrid[:256, :256]


def picture(grey):
    return np.dstack([grey.round().astype(np.uint8)] * 3)


def correlations(first, second):
    return np.array([np.corrcoef(a, b)[0, 1] for a, b in zip(first, second, strict=True) if a.std() and b.std()])


def test_pixel_histogram_counts_colours():
    image = np.zeros((256, 256, 3), np.uint8)
    image[:64] = (255, 32, 31)
    histogram = descriptors.pixel_histogram(image).reshape(8, 8, 8)
    assert (histogram[0, 0, 0], histogram[7, 1, 0]) == (0.75, 0.25)


@pytest.mark.parametrize(("scale", "turn", "cell"), [(0, 0, (0, 3)), (1, 2, (2, 1)), (2, 4, (3, 0)), (3, 7, (1, 1))])
def test_gist_finds_a_gratings_scale_orientation_and_place(scale, turn, cell):
    angle, cycles_per_px = np.pi * turn / 8, 0.3 / 1.85**scale
    grating = np.cos(2 * np.pi * cycles_per_px * (X * np.cos(angle) + Y * np.sin(angle)))
    gist = descriptors.gist(picture(128 + 60 * grating * (cell[0] == Y // 64) * (cell[1] == X // 64)))
    assert np.unravel_index(gist.argmax(), (4, 8, 4, 4)) == (scale, turn, *cell)


def test_dense_sift_agrees_with_opencv():
    # OpenCV's cells are 1.5 sizes wide, its angles run the other way, and it weights the patch by a Gaussian.
    points = [cv2.KeyPoint(8.0 * column + 8, 8.0 * row + 8, 8 / 3, 0) for row, column in np.ndindex(31, 31)]
    reference = cv2.SIFT.create(sigma=1.1).compute(GREY, points)[1].reshape(-1, 16, 8)[..., -np.arange(8)]
    ours = descriptors.dense_sift(PHOTO).reshape(-1, 128)
    assert np.median(correlations(ours, reference.reshape(-1, 128))) > 0.93


def test_hog_of_a_ramp_as_worked_on_paper():
    # One direction holds all the energy, so each of the four normalisations gives 0.5, clipped to 0.2.
    cell = np.zeros(31)
    cell[[9, 18]], cell[27:] = 4 * 0.2 / 2, 0.2 / 18**0.5
    np.testing.assert_allclose(descriptors.hog_2x2(picture(255 - X))[10, 10], np.tile(cell, 4), atol=1e-4)


def test_hog_agrees_with_scikit_image():
    cells = feature.hog(GREY, 18, (8, 8), (1, 1), "L2-Hys", feature_vector=False)[:31, :31].reshape(-1, 18)
    reference = np.roll(cells, 1, axis=1).reshape(-1, 9, 2).sum(axis=2)  # its bins start at the angles ours centre on
    unsigned = descriptors.hog_2x2(PHOTO)[..., 18:27].reshape(-1, 9)
    assert np.median(correlations(unsigned, reference)) > 0.85


@pytest.mark.parametrize(("row", "column"), [(6, 20), (15, 15), (25, 8)])
def test_self_similarity_equals_a_plain_search(row, column):
    half = cv2.resize(PHOTO, (128, 128), interpolation=cv2.INTER_AREA).astype(float)

    def distance(down, right):
        y, x = 4 * row + 1, 4 * column + 1
        return ((half[y : y + 3, x : x + 3] - half[y + down : y + down + 3, x + right : x + right + 3]) ** 2).sum()

    tolerance = max(2000, *(distance(down, right) for down in (-1, 0, 1) for right in (-1, 0, 1)))
    best = np.zeros((3, 10))
    for down, right in np.subtract(list(np.ndindex(41, 41)), 20):
        if 2 < (radius := np.hypot(down, right)) <= 20:
            place = int(radius > 5) + int(radius > 10), round(np.degrees(np.arctan2(down, right)) / 36) % 10
            best[place] = max(best[place], np.exp(-distance(down, right) / tolerance))
    np.testing.assert_allclose(descriptors.self_similarity(PHOTO)[row, column], best.ravel() / best.max(), atol=1e-5)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["gist", "dense_sift", "hog_2x2", "self_similarity"])
def test_a_black_picture_has_finite_descriptors(name):
    assert np.isfinite(getattr(descriptors, name)(np.zeros((256, 256, 3), np.uint8))).all()


def test_the_vocabulary_finds_clusters():
    centres = np.array([[0.0, 0], [5, 9], [10, 0]])
    samples = np.repeat(centres, 200, axis=0) + np.random.default_rng(0).normal(0, 0.1, (600, 2))
    np.testing.assert_allclose(sorted(learn_vocabulary(samples, 3, seed=0).tolist()), centres, atol=0.05)


def test_the_pyramid_match_as_worked_on_paper():
    # The same words, mirrored, match over the whole picture (weight 1/4) and in no smaller region.
    vocabulary = np.array([[1.0], [10.0]])
    left = np.where(X[:8, :8, None] < 4, 5.0, 6.0)
    kernel = intersection_kernel(np.array([word_pyramid(grid, vocabulary) for grid in (left, left[:, ::-1])]), "")
    np.testing.assert_allclose(kernel, [[1, 0.25], [0.25, 1]])


def test_the_intersection_kernel_sums_minima_across_blocks():
    histograms = np.random.default_rng(0).dirichlet(np.ones(40), 150)
    expected = np.minimum(histograms[:, None], histograms).sum(axis=2)
    np.testing.assert_allclose(intersection_kernel(histograms, ""), expected, atol=1e-6)


def test_the_rbf_kernel_does_not_depend_on_units():
    for unit in (1, 1000):  # the squared distances are 0, 25, 25 and 0, whose mean is 12.5
        np.testing.assert_allclose(rbf_kernel(unit * np.array([[0, 0], [3, 4]]))[0], [1, np.exp(-2)], rtol=1e-6)
