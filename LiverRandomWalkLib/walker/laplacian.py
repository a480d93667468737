"""The walker's linear system, for the unknown voxels alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .weights import EdgeWeights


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
