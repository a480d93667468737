"""Fast filters. Smoothing is done as banded matrix products."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from .resample import apply_matrices, repeated


def median3(image: np.ndarray) -> np.ndarray:
    """The 3 x 3 median in each slice, from sorted columns: many times faster than `ndimage.median_filter`."""

    def middle(a: np.ndarray, b: np.ndarray, c: np.ndarray) -> np.ndarray:
        return np.maximum(np.minimum(a, b), np.minimum(np.maximum(a, b), c))

    def thirds(array: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        return array[..., :-2], array[..., 1:-1], array[..., 2:]

    padded = np.pad(image, [(0, 0)] * (image.ndim - 2) + [(1, 1)] * 2, mode="edge")
    rows = padded[..., :-2, :], padded[..., 1:-1, :], padded[..., 2:, :]
    lows, highs = np.minimum.reduce(rows), np.maximum.reduce(rows)
    return middle(np.maximum.reduce(thirds(lows)), middle(*thirds(middle(*rows))), np.minimum.reduce(thirds(highs)))


def extreme3(image: np.ndarray, extreme: np.ufunc) -> np.ndarray:
    """The 3 x 3 `np.minimum` or `np.maximum` in each slice: many times faster than `ndimage.minimum_filter`."""
    padded = np.pad(image, [(0, 0), (1, 1), (1, 1)], mode="edge")
    rows = extreme(extreme(padded[:, :-2], padded[:, 1:-1]), padded[:, 2:])
    return extreme(extreme(rows[..., :-2], rows[..., 1:-1]), rows[..., 2:])


def smooth(voxels: np.ndarray, sigma: np.ndarray | Sequence[float]) -> np.ndarray:
    """Gaussian mean with `sigma` in voxels along each axis; near an edge, of the voxels that exist."""
    return apply_matrices(voxels, [_gaussian(np.arange(n), n, s) for n, s in zip(voxels.shape, sigma)])


def within_blur(image: np.ndarray, sigma: np.ndarray | Sequence[float], share: float) -> np.ndarray:
    """Where the smoothed image exceeds a share. Every other voxel is enough for the neighbourhood of an organ."""
    near = smooth(image[::2, ::2, ::2], np.divide(sigma, 2)) > share
    return repeated(near, (2, 2, 2), image.shape)


def random_field(shape: Sequence[int], scale: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Smooth noise of unit variance, whose features are `scale` voxels across along each axis."""
    matrices = []
    for count, step in zip(shape, scale):
        centres = np.arange(count) / step + 1 + rng.random()
        matrix = _gaussian(centres, int(centres[-1]) + 3, 0.6)
        matrices.append(matrix / np.linalg.norm(matrix, axis=1, keepdims=True))
    return apply_matrices(rng.standard_normal([m.shape[1] for m in matrices], dtype=np.float32), matrices)


def _gaussian(centres: np.ndarray, count: int, sigma: float) -> np.ndarray:
    distance = np.abs(np.arange(count) - centres[:, None]) / max(sigma, 1e-3)
    matrix = np.exp(-0.5 * np.minimum(distance, 4) ** 2) * (distance < 3.5)
    return (matrix / matrix.sum(axis=1, keepdims=True)).astype(np.float32)


def sigmoid(logit: np.ndarray) -> np.ndarray:
    probability = np.tanh(0.5 * logit)
    probability += 1
    probability *= 0.5
    return probability


def logit_by_depth(probability: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """A mask tells nothing of its certainty, so this is surer the further a voxel lies from its surface."""
    logit = 6 * (probability + smooth(probability > 0.5, 6 / spacing_mm) - 1)
    return np.where((logit > 0) == (probability > 0.5), logit, probability - 0.5)
