"""The walker's graph: weights between neighbouring voxels, and the linear system of the unknown ones."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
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
    beta: float | np.ndarray,
    gains: float | np.ndarray,
    floor: float,
) -> EdgeWeights:
    """Zheng et al. 2016, eq. 14, with the intensity scaled to 0..1. Unlike the paper's, they have a floor."""
    return gaussian_weights([(intensity, beta * (1 - alpha)), (probability, beta * alpha)], gains, floor)


@dataclass(frozen=True, eq=False)
class Graph:
    """Nodes joined by weighted edges, each edge listed once.

    `leak` is each node's weight to everything of fixed value. The system's matrix is the graph's
    Laplacian plus `leak` on the diagonal. `places` are the nodes' positions, one row an axis.
    """

    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray
    leak: np.ndarray
    places: np.ndarray


def build(weights: EdgeWeights, seeds: np.ndarray, unknown: np.ndarray, labels: int) -> tuple[Graph, np.ndarray]:
    """The graph of the voxels at the flat indices `unknown`, and the pull of each label's seeds on them."""
    count = len(unknown)
    nodes = np.arange(count, dtype=np.int32)
    places = np.array(np.unravel_index(unknown, seeds.shape), np.int32)
    flat = seeds.ravel()
    node_at = np.empty(seeds.size, np.int32)
    node_at[unknown] = nodes
    pulls = np.zeros((labels, count))
    edges = []
    for axis, length in enumerate(seeds.shape):
        stride = int(np.prod(seeds.shape[axis + 1 :]))
        for step, end in ((stride, length - 1), (-stride, 0)):
            beside = flat.take(unknown + step, mode="clip")
            inside = places[axis] != end
            fixed = np.flatnonzero((beside > 0) & inside)
            here = unknown[fixed]
            pulls[beside[fixed] - 1, fixed] += weights(axis, here, here + step)
            if step > 0:
                free = (beside == 0) & inside
                here = unknown[free]
                there = here + step
                edges.append((nodes[free], node_at.take(there), weights(axis, here, there)))
    first, second, weight = (np.concatenate(column) for column in zip(*edges))
    return Graph(first, second, weight, pulls.sum(axis=0), places), pulls
