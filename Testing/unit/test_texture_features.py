import itertools

import numpy as np
import pytest

from LiverRandomWalkLib import Grid, Volume
from LiverRandomWalkLib.methods.texture.features import (
    KINDS,
    haar_features,
    haar_filters,
    hog_features,
    lbp_codes,
    lbp_histograms,
    texture_features,
)
from LiverRandomWalkLib.methods.texture.glcm import DIRECTIONS, STATISTICS, glcm_features
from LiverRandomWalkLib.methods.texture.pyramid import AXIAL, CORONAL, Pyramid, Window

IMAGE = np.random.default_rng(0).random((20, 24)).astype(np.float32)
ROW, COLUMN = 9, 11
AT = np.zeros(IMAGE.shape, bool)
AT[ROW, COLUMN] = True


def window(size):
    return IMAGE[ROW - size // 2 : ROW + size // 2 + 1, COLUMN - size // 2 : COLUMN + size // 2 + 1]


@pytest.mark.parametrize(("size", "distance"), [(5, 1), (9, 2)])
def test_all_twelve_glcm_statistics_equal_those_of_one_window(size, distance):
    grey, (a, b) = (window(size) * 8).astype(int), np.indices((8, 8))
    directions = distance * np.array(DIRECTIONS)
    for offsets in (directions, *directions[:, None]):
        p, values = np.zeros((8, 8)), glcm_features(IMAGE * 8, 8, size, AT, offsets)[:, 0]
        for (down, across), (y, x) in itertools.product(offsets, np.ndindex(size, size)):
            if y + down < size and 0 <= x + across < size:
                p[grey[y, x], grey[y + down, x + across]] += 1
        p = (p + p.T) / (2 * p.sum())
        mean = (a * p).sum()
        variance = ((a - mean) ** 2 * p).sum()
        terms = {
            "energy": p,
            "contrast": (a - b) ** 2,
            "correlation": (a - mean) * (b - mean) / variance,
            "homogeneity": 1 / (1 + (a - b) ** 2),
            "entropy": -np.log(p + 1e-30),
            "autocorrelation": a * b,
            "dissimilarity": abs(a - b),
            "cluster shade": (a + b - 2 * mean) ** 3,
            "cluster tendency": (a + b - 2 * mean) ** 2,
            "maximum probability": p.max(),
            "variance": variance,
            "sum mean": (a + b) / 2,
        }
        assert values == pytest.approx([(terms[name] * p).sum() for name in STATISTICS], abs=2e-3)


def test_the_glcm_agrees_with_scikit_image():
    feature = pytest.importorskip("skimage.feature")
    matrix = feature.graycomatrix((window(7) * 8).astype(np.uint8), [1], [0], 8, symmetric=True, normed=True)
    found = dict(zip(STATISTICS, glcm_features(IMAGE * 8, 8, 7, AT, [(0, 1)])[:, 0]))
    for name in ("contrast", "dissimilarity", "homogeneity", "correlation"):
        assert found[name] == pytest.approx(feature.graycoprops(matrix, name)[0, 0], abs=1e-4)


def test_lbp_has_eight_bits_for_each_pixel():
    ring = window(3).ravel()[[0, 1, 2, 5, 8, 7, 6, 3]]
    assert lbp_codes(IMAGE)[ROW, COLUMN] == ((ring >= IMAGE[ROW, COLUMN]) * 2 ** np.arange(8)).sum()


def test_the_lbp_histogram_counts_uniform_codes_by_their_bits_and_the_rest_together():
    texts = [f"{code:08b}" for code in lbp_codes(IMAGE)[ROW - 2 : ROW + 3, COLUMN - 2 : COLUMN + 3].ravel()]
    kinds = [text.count("1") if (text + text[0]).count("01") <= 1 else 9 for text in texts]
    assert lbp_histograms(IMAGE, 5, AT)[:, 0] == pytest.approx(np.bincount(kinds, minlength=10) / 25)


def test_there_are_fifteen_different_haar_filters_blind_to_the_level():
    filters = haar_filters(9)
    assert len(np.unique(filters.round(6), axis=0)) == 15 and filters.sum(axis=(1, 2)) == pytest.approx(0, abs=1e-9)
    found = haar_features(IMAGE, 9, AT)[:, 0]
    assert found == pytest.approx((filters * window(9)).sum(axis=(1, 2)), abs=1e-5)
    assert found[0] == pytest.approx(window(9)[:, 5:].mean() - window(9)[:, :4].mean(), abs=1e-5)


def test_hog_equals_the_histogram_of_one_window():
    down, across = (part[1:-1, 1:-1] for part in np.gradient(window(7)))
    expected = np.histogram(np.arctan2(down, across) % np.pi, 9, (0, np.pi), weights=np.hypot(down, across))[0]
    assert hog_features(IMAGE, 5, AT)[:, 0] == pytest.approx(expected / expected.sum(), abs=1e-5)


def test_a_flat_slice_has_finite_features():
    assert np.isfinite(texture_features(np.ones(AT.shape, np.float32), 9, AT)).all()


@pytest.mark.parametrize("plane", [AXIAL, CORONAL])
def test_the_pyramid_gives_the_features_of_a_slice_and_interpolates_between_pixels(plane):
    grey = np.random.default_rng(1).normal(0, 60, (20, 20, 24)).astype(np.float32)
    grid = Grid.upright(grey.shape, (3, 3, 3), (40, -7, 100))
    own = np.take(grey, 9, plane)
    expected = [texture_features(own, 5, at)[:, 0] for at in (AT, np.roll(AT, 1, axis=1))]
    found = Pyramid(Volume(grey, grid)).features(Window(3, 5, plane), grid.points([(9, 9, 11), (9, 9, 11.25)]))
    assert found.shape == (2, len(KINDS)) and found[0] == pytest.approx(expected[0], abs=1e-3)
    assert found[1] == pytest.approx(0.75 * expected[0] + 0.25 * expected[1], abs=1e-3)
