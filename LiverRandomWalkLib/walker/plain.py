"""The plain random walker, with scikit-image's arguments."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError
from .solve import walk
from .weights import gaussian_weights

_SMALL_VOXELS = 50_000  # further steps cost next to nothing, and settle near ties


def random_walker(
    image: np.ndarray, seeds: np.ndarray, beta: float = 130, spacing: Sequence[float] | None = None
) -> np.ndarray:
    """Label a 2D or 3D image from seeds, as `skimage.segmentation.random_walker` does.

    In `seeds`, 0 is unknown, positive values are labels and negative values are left out. Unknown
    voxels that no seed reaches get -1. As in scikit-image, integer images are scaled by their
    type's range, and beta is divided by ten times the image's standard deviation. Unlike there,
    labels keep their own numbers when some are skipped.
    """
    image, seeds = np.asarray(image), np.asarray(seeds)
    if image.ndim not in (2, 3) or image.shape != seeds.shape:
        raise InputError(f"The image {image.shape} and the seeds {seeds.shape} must be 2D or 3D and of one shape.")
    steps = np.ones(image.ndim) if spacing is None else np.asarray(spacing, float)
    if steps.shape != (image.ndim,) or not (steps > 0).all() or not beta >= 0:
        raise InputError("The spacing needs one positive number for each axis, and beta must not be negative.")
    marked = seeds > 0
    given = seeds[marked]
    values = np.unique(given[np.append(True, given[1:] != given[:-1])[: len(given)]])  # the starts of runs are enough
    if not len(values):
        raise InputError("There are no seeds. Mark at least one voxel with a positive label.")
    spread = float(image.std(dtype=float))
    if not np.isfinite(spread):
        raise InputError("The image holds NaN or infinite values. Replace them.")
    unit = 1 / np.iinfo(image.dtype).max if image.dtype.kind in "iu" else 1.0
    numbered = np.where(seeds < 0, -1, 0).astype(np.int8 if len(values) < 128 else np.int32)
    numbered[marked] = np.searchsorted(values, given) + 1
    tolerance = 1e-4 if seeds.size < _SMALL_VOXELS else 2e-3
    weights = gaussian_weights([(image, beta * unit / (10 * (spread or 1)) / steps**2)])
    found = walk(weights, numbered, tolerance=tolerance)
    labels = seeds.copy(order="C")
    if np.count_nonzero(numbered == 0) > len(found.unknown):
        labels[numbered == 0] = -1
    labels.ravel()[found.unknown] = values[found.likeliest()]
    return labels
