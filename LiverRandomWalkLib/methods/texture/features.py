"""The four texture features of Zheng et al. 2016, section 2.1.1, for every pixel of a slice at once.

The image runs from 0 to 1. Each function returns one image for each feature; windows that reach
beyond the slice repeat its edge.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .glcm import glcm_features, window_sums

#: Clockwise from the top left.
_NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


@dataclass(frozen=True)
class TextureParams:
    window: int = 9  # pixels a side; odd
    glcm_distance: int = 1
    glcm_levels: int = 8
    hog_bins: int = 9


def texture_features(image: np.ndarray, params: TextureParams) -> np.ndarray:
    """Eq. 8: LBP, GLCM, Haar and HOG, one after the other."""
    lbp, haar = lbp_features(image, params.window), haar_features(image, params.window)
    glcm = glcm_features(image, params.window, params.glcm_distance, params.glcm_levels)
    return np.concatenate([lbp, glcm, haar, hog_features(image, params.window, params.hog_bins)], dtype=np.float32)


def lbp_codes(image: np.ndarray) -> np.ndarray:
    """Eqs. 1 and 2, with eight neighbours and so eight bits; the paper's sum has one term too many."""
    windows = _windows(image, 3)
    codes = np.zeros(image.shape, np.uint8)
    for bit, (row, column) in enumerate(_NEIGHBOURS):
        codes |= (windows[1 + row, 1 + column] >= image).view(np.uint8) << np.uint8(bit)
    return codes


def lbp_features(image: np.ndarray, window: int) -> np.ndarray:
    """Eq. 3: the code of each pixel in the window."""
    return _windows(lbp_codes(image), window).reshape(-1, *image.shape)


def hog_features(image: np.ndarray, window: int, bins: int) -> np.ndarray:
    """Eqs. 6 and 7: each direction's share of the window's gradient; 0 in a flat window."""
    down, across = np.gradient(np.pad(image, window // 2, mode="edge"))
    direction = (np.arctan2(down, across) % np.pi * (bins / np.pi)).astype(np.int8) % bins
    sums = window_sums(np.hypot(down, across) * (direction == np.arange(bins)[:, None, None]), window, window)
    return sums / np.maximum(sums.sum(axis=0), 1e-12)


def _windows(image: np.ndarray, window: int) -> np.ndarray:
    """The image shifted by each offset in the window."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(image, window // 2, mode="edge"), image.shape)


def haar_filters(window: int) -> np.ndarray:
    """4 edge, 8 line, 2 centre-surround and 1 diagonal filter: the mean under black less the mean under white.

    The paper subtracts sums; means keep the filters with unequal areas blind to the overall level.
    """
    half = window // 2
    y, x = np.mgrid[-half : half + 1, -half : half + 1]
    whole, diamond = np.ones_like(x, bool), np.abs(x) + np.abs(y) <= half
    axes = [(x, whole), (y, whole), (x + y, diamond), (x - y, diamond)]
    shapes = [(across > 0, area & (across != 0)) for across, area in axes]
    shapes += [(np.abs(across) <= width, area) for width in ((half - 1) // 2, (half + 1) // 2) for across, area in axes]
    shapes += [(np.maximum(np.abs(x), np.abs(y)) <= half // 2, whole), (np.abs(x) + np.abs(y) <= half // 2, diamond)]
    shapes += [(x * y > 0, x * y != 0)]
    halves = [(black & area, ~black & area) for black, area in shapes]
    return np.array([black / black.sum() - white / white.sum() for black, white in halves])


def haar_features(image: np.ndarray, window: int) -> np.ndarray:
    """For windows this small, one matrix product is faster than integral images."""
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(image, window // 2, mode="edge"), image.shape)
    return np.tensordot(haar_filters(window).astype(np.float32), shifted, 2)
