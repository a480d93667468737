"""Distances through tissue that is cheap or costly to cross."""

from __future__ import annotations

import itertools

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import dijkstra

from ..core.grid import Grid
from ..core.patch import bounds
from ..core.volume import Volume
from ..imaging.morphology import touching
from ..imaging.resample import resample

_SPACING_MM = 3.0
_STEPS = np.array([step for step in itertools.product((-1, 0, 1), repeat=3) if 0 < np.abs(step).sum() < 3])
_WALL = 30.0  # a voxel this costly can be entered, but not passed through


def geodesic_mm(cost: np.ndarray, start: np.ndarray, spacing_mm: np.ndarray, limit_mm: float) -> np.ndarray:
    """The least sum of cost times length from `start`, up to `limit_mm`. Paths are found at 3 mm."""
    fine = Grid.upright(cost.shape, spacing_mm)
    grid = fine.covering([_SPACING_MM] * 3)
    coarse = np.pad(resample(Volume(cost, fine), grid).voxels, 1, constant_values=np.inf)
    sources = np.zeros(coarse.shape, bool)
    starts = np.rint(grid.indices(fine.points(np.argwhere(start)))).astype(int)
    sources[tuple(starts.clip(0, np.array(grid.shape) - 1).T + 1)] = True
    open_voxels = touching((coarse < _WALL) | sources, sources)
    box = bounds(open_voxels, 1)
    open_voxels, costs = open_voxels[box], np.minimum(coarse[box], _WALL).ravel()
    nodes = np.flatnonzero(open_voxels).astype(np.int32)
    ends = nodes[:, None] + (_STEPS @ [open_voxels[0].size, open_voxels.shape[2], 1]).astype(np.int32)
    lengths = (costs[nodes, None] + costs.take(ends)) * (np.linalg.norm(_STEPS, axis=1) * _SPACING_MM / 2)
    rows = np.concatenate([[0], np.cumsum(open_voxels.ravel()) * len(_STEPS)]).astype(np.int32)
    graph = sparse.csr_matrix((lengths.ravel(), ends.ravel(), rows), (open_voxels.size,) * 2)
    found = dijkstra(graph, indices=np.flatnonzero(sources[box]), limit=limit_mm, min_only=True)
    distance = np.full(coarse.shape, limit_mm, np.float32)
    distance[box] = np.minimum(found, limit_mm).reshape(open_voxels.shape)
    return resample(Volume(distance[1:-1, 1:-1, 1:-1], grid), fine).voxels
