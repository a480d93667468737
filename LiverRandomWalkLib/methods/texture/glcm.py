"""Statistics of the grey-level co-occurrence matrix in a window around each pixel (Zheng et al., eq. 4)."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

STATISTICS = (
    *("energy", "contrast", "correlation", "homogeneity", "entropy", "autocorrelation", "dissimilarity"),
    *("cluster shade", "cluster tendency", "maximum probability", "variance", "sum mean"),
)
#: From a pixel to the other of its pair, in rows and columns.
DIRECTIONS = ((0, 1), (1, 1), (1, 0), (1, -1))


def window_sums(images: np.ndarray, height: int, width: int) -> np.ndarray:
    """The sum in every whole window on the last two axes."""
    rows = images[..., : images.shape[-2] - height + 1, :].copy()
    for shift in range(1, height):
        rows += images[..., shift : shift + rows.shape[-2], :]
    sums = rows[..., : rows.shape[-1] - width + 1].copy()
    for shift in range(1, width):
        sums += rows[..., shift : shift + sums.shape[-1]]
    return sums


def glcm_features(
    levels: np.ndarray, count: int, window: int, at: np.ndarray, offsets: Sequence[Sequence[int]] = DIRECTIONS
) -> np.ndarray:
    """`STATISTICS` of the symmetric, normalised matrix of all pairs at these offsets, for the pixels `at`.

    `levels` holds whole numbers under `count`, which is 16 at most. The window is 15 at most.
    """
    levels = np.pad(levels.astype(np.uint8), window // 2, mode="edge")
    low, high = np.triu_indices(count)
    codes, counts = (low * count + high).astype(np.uint8)[:, None, None], np.zeros((len(low), *at.shape), np.uint16)
    for row, column in offsets:
        height, width = levels.shape[0] - row, levels.shape[1] - abs(column)
        a, b = levels[:height, max(-column, 0) :][:, :width], levels[row:, max(column, 0) :][:, :width]
        pair = np.minimum(a, b) * np.uint8(count) + np.maximum(a, b)
        counts += window_sums((pair == codes).view(np.uint8), window - row, window - abs(column))
    pairs = sum(int((window - row) * (window - abs(column))) for row, column in offsets)
    return np.array(_statistics(picked(counts, at) / np.float32(pairs), low, high))


def picked(images: np.ndarray, at: np.ndarray) -> np.ndarray:
    """A row for each image, and a column for each pixel of the mask."""
    return images.reshape(len(images), -1).take(np.flatnonzero(at), axis=1)


def _statistics(shares: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """From the share of each unordered pair of levels. A pair of two levels fills two cells of the matrix."""
    gap, total = high - low, high + low
    cells = np.where(gap > 0, 2, 1).astype(np.float32)
    terms = [gap**2, gap, 1 / (1 + gap**2), low * high, total, total**2, total**3]
    contrast, dissimilarity, homogeneity, product, sum1, sum2, sum3 = np.array(terms, np.float32) @ shares
    tendency = np.maximum(sum2 - sum1**2, 0)
    variance = (tendency + contrast) / 4
    correlation = np.where(contrast > 0, (tendency - contrast) / np.maximum(4 * variance, 1e-6), 1)
    shade = sum3 - 3 * sum1 * sum2 + 2 * sum1**3
    cell = shares / cells[:, None]
    energy, peak = np.einsum("ij,ij->j", shares, cell), cell.max(axis=0)
    entropy = -np.einsum("ij,ij->j", shares, np.log(np.maximum(cell, 1e-12, out=cell), out=cell))
    commonest = [energy, contrast, correlation, homogeneity, entropy]
    return [*commonest, product, dissimilarity, shade, tendency, peak, variance, sum1 / 2]
