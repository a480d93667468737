"""The four texture features of Zheng et al. 2016, section 2.1.1, for many pixels of a slice at once.

Each function returns a row for each feature, and a column for each pixel of the mask `at`. Windows are an odd number
of pixels a side, and those that reach beyond the slice repeat its edge.
"""

from __future__ import annotations

import functools

import numpy as np

from .glcm import STATISTICS, glcm_features, picked, window_sums

#: Where the GLCM's levels part, in grey values: most finely around the liver's own, which is 0.
GLCM_SPLITS = (-130, -70, -40, -15, 15, 45, 92)
LBP_BINS, HOG_BINS = 10, 9
#: The kind of each feature of `texture_features`.
KINDS = ("lbp",) * LBP_BINS + STATISTICS + ("haar",) * 15 + ("hog",) * HOG_BINS
#: Clockwise from the top left.
_NEIGHBOURS = ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1))


def texture_features(grey: np.ndarray, window: int, at: np.ndarray) -> np.ndarray:
    """Eq. 8: LBP, GLCM, Haar and HOG, one after the other."""
    glcm = glcm_features(np.digitize(grey, GLCM_SPLITS), len(GLCM_SPLITS) + 1, window, at)
    lbp, haar, hog = lbp_histograms(grey, window, at), haar_features(grey, window, at), hog_features(grey, window, at)
    return np.concatenate([lbp, glcm, haar, hog], dtype=np.float32)


def lbp_codes(image: np.ndarray) -> np.ndarray:
    """Eqs. 1 and 2, with eight neighbours and so eight bits; the paper's sum has one term too many."""
    neighbours = windows(image, 3)
    codes = np.zeros(image.shape, np.uint8)
    for bit, (row, column) in enumerate(_NEIGHBOURS):
        codes |= (neighbours[..., 1 + row, 1 + column] >= image).view(np.uint8) << np.uint8(bit)
    return codes


def lbp_histograms(image: np.ndarray, window: int, at: np.ndarray) -> np.ndarray:
    """The share of the window that has each kind of code. Eq. 3 lists the codes, whose numbers have no order."""
    kinds = np.pad(_lbp_kinds()[lbp_codes(image)], window // 2, mode="edge")
    is_kind = kinds == np.arange(LBP_BINS, dtype=np.uint8)[:, None, None]
    return picked(window_sums(is_kind.view(np.uint8), window, window), at) / np.float32(window**2)


@functools.cache
def _lbp_kinds() -> np.ndarray:
    """For each code, the length of its one run of set bits, or 9 if it has several (Ojala et al. 2002)."""
    bits = np.unpackbits(np.arange(256, dtype=np.uint8)[:, None], axis=1)
    changes = np.count_nonzero(bits != np.roll(bits, 1, axis=1), axis=1)
    return np.where(changes <= 2, bits.sum(axis=1), LBP_BINS - 1).astype(np.uint8)


def hog_features(image: np.ndarray, window: int, at: np.ndarray, bins: int = HOG_BINS) -> np.ndarray:
    """Eqs. 6 and 7: each direction's share of the window's gradient; 0 in a flat window."""
    down, across = np.gradient(np.pad(image, window // 2, mode="edge"))
    direction = (np.arctan2(down, across) % np.pi * (bins / np.pi)).astype(np.int8) % bins
    is_direction = direction == np.arange(bins, dtype=np.int8)[:, None, None]
    sums = picked(window_sums(np.sqrt(down * down + across * across) * is_direction, window, window), at)
    return sums / np.maximum(sums.sum(axis=0), 1e-12)


def windows(image: np.ndarray, window: int) -> np.ndarray:
    """A view with the window around each pixel on its last two axes."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(image, window // 2, mode="edge"), (window, window))


@functools.cache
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


def haar_features(image: np.ndarray, window: int, at: np.ndarray) -> np.ndarray:
    """Eq. 5. For windows this small, one matrix product is faster than integral images."""
    filters = haar_filters(window).astype(np.float32).reshape(-1, window**2)
    return filters @ windows(image, window)[at].reshape(-1, window**2).T
