"""Slice-by-slice filters. Each works on the last two axes of an array."""

from __future__ import annotations

import numpy as np
from scipy import ndimage


def median3(image: np.ndarray) -> np.ndarray:
    """The 3 x 3 median, from sorted columns: many times faster than `ndimage.median_filter`."""

    def middle(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))

    def thirds(array: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return array[..., :-2], array[..., 1:-1], array[..., 2:]

    padded = np.pad(image, [(0, 0)] * (image.ndim - 2) + [(1, 1)] * 2, mode="edge")
    rows = padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :]
    lows, highs = np.minimum.reduce(rows), np.maximum.reduce(rows)
    return middle(np.maximum.reduce(thirds(lows)), middle(*thirds(middle(*rows))), np.minimum.reduce(thirds(highs)))


def hat_enhanced(image: np.ndarray, size: int) -> np.ndarray:
    """The image plus its top-hat, minus its bottom-hat (Moghbel et al., "Background removal and filtering")."""
    square = (1,) * (image.ndim - 2) + (size, size)
    return image + ndimage.white_tophat(image, square) - ndimage.black_tophat(image, square)
