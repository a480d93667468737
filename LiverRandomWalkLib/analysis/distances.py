"""Distances between masks, from the face of one voxel to that of another."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from ..core.patch import Patch
from ..imaging.morphology import outermost
from ..imaging.points import PointSearch

_SPARSE_POINTS = 150


class Surface:
    """The outermost voxels of a mask, ready to be searched."""

    def __init__(self, mask: Patch) -> None:
        self.mask, self.grid = mask, mask.grid

    @cached_property
    def indices(self) -> np.ndarray:
        return self.mask.like(outermost(self.mask.voxels)).indices()

    @cached_property
    def points(self) -> np.ndarray:
        return self.grid.points(self.indices)

    @cached_property
    def _search(self) -> PointSearch:
        return PointSearch(self.points)

    def nearest(self, points: np.ndarray, limit_mm: float = np.inf) -> tuple[np.ndarray, np.ndarray]:
        """The distance between centres, which is infinite beyond the limit, and the row of the nearest voxel."""
        return self._search.nearest(points, limit_mm)

    def gaps_mm(self, points: np.ndarray, limit_mm: float = np.inf) -> np.ndarray:
        """The tissue between a voxel at each point and the nearest of the surface. It is 0 for neighbours."""
        distances_mm, rows = self.nearest(points, limit_mm)
        found = np.isfinite(distances_mm)
        directions = (points[found] - self.points[rows[found]]) / np.maximum(distances_mm[found, None], 1e-9)
        distances_mm[found] -= np.linalg.norm(directions @ self.grid.affine[:3, :3], axis=1)
        return np.maximum(distances_mm, 0)

    def gap_mm(self, other: Surface) -> float:
        """The narrowest gap between two surfaces. A few points give a bound that makes the search of all quick."""
        few = other.points[:: max(1, len(other.points) // _SPARSE_POINTS)]
        bound_mm = self.nearest(few)[0].min() + self.grid.spacing_mm.max()
        return float(self.gaps_mm(other.points, bound_mm).min())
