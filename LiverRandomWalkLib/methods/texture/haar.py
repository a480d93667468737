"""The 15 Haar-like filters of Lienhart and Maydt, as Zheng et al. use them (eq. 5)."""

from __future__ import annotations

import numpy as np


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
    return np.array(
        [(black & area) / (black & area).sum() - (~black & area) / (~black & area).sum() for black, area in shapes]
    )


def haar_features(image: np.ndarray, window: int) -> np.ndarray:
    """For windows this small, one matrix product is faster than integral images."""
    shifted = np.lib.stride_tricks.sliding_window_view(np.pad(image, window // 2, mode="edge"), image.shape)
    return np.tensordot(haar_filters(window).astype(np.float32), shifted, 2)
