"""Statistics of the grey-level co-occurrence matrix in a window around every pixel (Zheng et al., eq. 4)."""

from __future__ import annotations

import numpy as np

STATISTICS = (
    *("energy", "contrast", "correlation", "homogeneity", "entropy", "autocorrelation", "dissimilarity"),
    *("cluster shade", "cluster tendency", "maximum probability", "variance", "sum mean"),
)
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


def glcm_features(image: np.ndarray, window: int, distance: int, levels: int) -> np.ndarray:
    """`STATISTICS` of the symmetric, normalised matrix for each of `DIRECTIONS`. The window is 15 at most."""
    grey = np.pad(np.minimum(image * levels, levels - 1).astype(np.uint8), window // 2, mode="edge")
    low, high = np.triu_indices(levels)
    features = []
    for row, column in np.array(DIRECTIONS) * distance:
        height, width = grey.shape[0] - row, grey.shape[1] - abs(column)
        a, b = grey[:height, max(-column, 0) :][:, :width], grey[row:, max(column, 0) :][:, :width]
        pair = np.minimum(a, b) * np.uint8(levels) + np.maximum(a, b)
        is_pair = (pair == (low * levels + high).astype(np.uint8)[:, None, None]).view(np.uint8)
        counts = window_sums(is_pair, window - row, window - abs(column)).reshape(len(low), -1)
        features += _statistics(counts.astype(np.float32) / int((window - row) * (window - abs(column))), low, high)
    return np.array(features).reshape(-1, *image.shape)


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
