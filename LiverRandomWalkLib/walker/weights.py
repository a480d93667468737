"""The walker's graph: weights between neighbouring voxels, and the linear system of the unknown ones."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Callable

import numpy as np

from ..core.threads import in_parallel_without_blas

#: Given an axis and the flat indices of voxels and of their neighbours along it, returns the weights.
EdgeWeights = Callable[[int, np.ndarray, np.ndarray], np.ndarray]

MIN_WEIGHT = 1e-10
_NODES_AT_ONCE, _EDGES_AT_ONCE = 1 << 16, 1 << 17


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

    def edges_where(self, holds: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]) -> list[np.ndarray]:
        """The `first`, `second` and `weight` of the edges for which a test of these three holds."""

        def chosen(start: int) -> list[np.ndarray]:
            first, second, weight = (own[start:][:_EDGES_AT_ONCE] for own in (self.first, self.second, self.weight))
            kept = np.flatnonzero(holds(first.astype(np.intp), second.astype(np.intp), weight))
            return [first.take(kept), second.take(kept), weight.take(kept)]

        parts = in_parallel_without_blas(chosen, range(0, len(self.weight) + 1, _EDGES_AT_ONCE), len(self.weight))
        return [np.concatenate(column) for column in zip(*parts)]


def build(weights: EdgeWeights, seeds: np.ndarray, unknown: np.ndarray, labels: int) -> tuple[Graph, np.ndarray]:
    """The graph of the voxels at the flat indices `unknown`, and the pull of each label's seeds on them."""
    count, flat = len(unknown), seeds.ravel()
    node_at = np.empty(seeds.size, np.int32)
    node_at[unknown] = np.arange(count, dtype=np.int32)
    places, pulls = np.empty((seeds.ndim, count), np.int32), np.zeros((labels, count))

    def edges_from(start: int) -> Sequence[tuple[np.ndarray, ...]]:
        """Those of some nodes, whose places and pulls are filled in on the way."""
        some, edges = slice(start, start + _NODES_AT_ONCE), []
        voxels = unknown[some]
        places[:, some] = np.unravel_index(voxels, seeds.shape)
        for axis, length in enumerate(seeds.shape):
            stride = int(np.prod(seeds.shape[axis + 1 :]))
            for step, end in ((stride, length - 1), (-stride, 0)):
                beside = flat.take(voxels + step, mode="clip")
                inside = places[axis, some] != end
                fixed = np.flatnonzero((beside > 0) & inside)
                here = voxels[fixed]
                pulls[beside[fixed] - 1, start + fixed] += weights(axis, here, here + step)
                if step > 0:
                    here = voxels[(beside == 0) & inside]
                    there = here + step
                    edges.append((node_at.take(here), node_at.take(there), weights(axis, here, there)))
        return edges

    parts = in_parallel_without_blas(edges_from, range(0, count, _NODES_AT_ONCE), seeds.ndim * count)
    first, second, weight = (np.concatenate(column) for column in zip(*itertools.chain(*parts)))
    return Graph(first, second, weight, pulls.sum(axis=0), places), pulls
