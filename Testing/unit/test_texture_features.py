import numpy as np
import pytest

from LiverRandomWalkLib.methods.texture.features import (
    TextureParams,
    haar_features,
    haar_filters,
    hog_features,
    lbp_features,
    texture_features,
)
from LiverRandomWalkLib.methods.texture.glcm import DIRECTIONS, STATISTICS, glcm_features

IMAGE = np.random.default_rng(0).random((20, 24)).astype(np.float32)
ROW, COLUMN = 9, 11


def window(size):
    return IMAGE[ROW - size // 2 : ROW + size // 2 + 1, COLUMN - size // 2 : COLUMN + size // 2 + 1]


@pytest.mark.parametrize(("size", "distance"), [(5, 1), (9, 2)])
def test_all_twelve_glcm_statistics_equal_those_of_one_window(size, distance):
    grey, (a, b) = (window(size) * 8).astype(int), np.indices((8, 8))
    found = glcm_features(IMAGE, size, distance, 8)[:, ROW, COLUMN].reshape(4, 12)
    for (down, across), values in zip(np.array(DIRECTIONS) * distance, found):
        p = np.zeros((8, 8))
        for y, x in np.ndindex(size, size):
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
    found = dict(zip(STATISTICS, glcm_features(IMAGE, 7, 1, 8)[:, ROW, COLUMN]))
    for name in ("contrast", "dissimilarity", "homogeneity", "correlation"):
        assert found[name] == pytest.approx(feature.graycoprops(matrix, name)[0, 0], abs=1e-4)


def test_lbp_has_eight_bits_for_each_pixel_of_the_window():
    ring = window(3).ravel()[[0, 1, 2, 5, 8, 7, 6, 3]]
    found = lbp_features(IMAGE, 5)
    assert found[12, ROW, COLUMN] == ((ring >= IMAGE[ROW, COLUMN]) * 2 ** np.arange(8)).sum()
    assert found[0, ROW, COLUMN] == found[12, ROW - 2, COLUMN - 2]


def test_there_are_fifteen_different_haar_filters_blind_to_the_level():
    filters = haar_filters(9)
    assert len(np.unique(filters.round(6), axis=0)) == 15 and filters.sum(axis=(1, 2)) == pytest.approx(0, abs=1e-9)
    found = haar_features(IMAGE, 9)[:, ROW, COLUMN]
    assert found == pytest.approx((filters * window(9)).sum(axis=(1, 2)), abs=1e-5)
    assert found[0] == pytest.approx(window(9)[:, 5:].mean() - window(9)[:, :4].mean(), abs=1e-5)


def test_hog_equals_the_histogram_of_one_window():
    down, across = (part[1:-1, 1:-1] for part in np.gradient(window(7)))
    expected = np.histogram(np.arctan2(down, across) % np.pi, 9, (0, np.pi), weights=np.hypot(down, across))[0]
    assert hog_features(IMAGE, 5, 9)[:, ROW, COLUMN] == pytest.approx(expected / expected.sum(), abs=1e-5)


def test_a_flat_slice_has_finite_features():
    assert np.isfinite(texture_features(np.ones((12, 12), np.float32), TextureParams())).all()
