"""Edge weights between neighbouring voxels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Callable

import numpy as np

#: Given an axis and the flat indices of voxels and of their neighbours along it, returns the weights.
EdgeWeights = Callable[[int, np.ndarray, np.ndarray], np.ndarray]

MIN_WEIGHT = 1e-10


def gaussian_weights(
    terms: Sequence[tuple[np.ndarray, float | np.ndarray]], gains: float | np.ndarray = 1.0, floor: float = MIN_WEIGHT
) -> EdgeWeights:
    """gain * (exp(-sum of beta * difference**2) + floor), over terms of (image, beta).

    Betas and gains may have a value for each axis. The floor keeps underflow from cutting a voxel
    off from all seeds.
    """
    axes = terms[0][0].ndim
    flat = [(np.asarray(image, np.float32).ravel(), np.broadcast_to(beta, axes)) for image, beta in terms]

    def weights(axis: int, here: np.ndarray, there: np.ndarray) -> np.ndarray:
        exponent = np.zeros(len(here), np.float32)
        for image, beta in flat:
            step = image.take(here) - image.take(there)
            exponent -= float(beta[axis]) * step * step
        np.exp(np.maximum(exponent, -60, out=exponent), out=exponent)
        exponent += floor
        exponent *= float(np.broadcast_to(gains, axes)[axis])
        return exponent

    return weights


def spacing_gains(spacing_mm: np.ndarray) -> np.ndarray:
    """Gains that make the walk spread equally per millimetre along each axis."""
    return (spacing_mm.min() / spacing_mm) ** 2


def zheng_weights(
    intensity: np.ndarray,
    probability: np.ndarray,
    alpha: float,
    beta: float,
    gains: float | np.ndarray = 1.0,
    floor: float = MIN_WEIGHT,
) -> EdgeWeights:
    """Zheng et al. 2016, eq. 14, with the intensity scaled to 0..1. Unlike the paper's, they have a floor."""
    return gaussian_weights([(intensity, beta * (1 - alpha)), (probability, beta * alpha)], gains, floor)
