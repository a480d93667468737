"""Distances between the surfaces of two masks, in the patient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from ..core.grid import Grid
from ..preprocess.morphology import erode


@dataclass(frozen=True, eq=False)
class SurfaceDistances:
    """From each surface voxel of one mask to the nearest of the other. Positive is outside the reference."""

    result_to_reference_mm: np.ndarray
    reference_to_result_mm: np.ndarray

    @property
    def both_mm(self) -> np.ndarray:
        return np.abs(np.concatenate([self.result_to_reference_mm, self.reference_to_result_mm]))


def surface_voxels(mask: np.ndarray) -> np.ndarray:
    """The voxels with a face on the outside, or on the edge of the array."""
    return mask & ~erode(np.pad(mask, 1))[1:-1, 1:-1, 1:-1]


def nearest_mm(points: np.ndarray, targets: np.ndarray) -> np.ndarray:
    return cKDTree(targets, leafsize=24, balanced_tree=False, compact_nodes=False).query(points, workers=-1)[0]


def surface_distances(result: np.ndarray, reference: np.ndarray, grid: Grid) -> SurfaceDistances:
    """Both masks lie on `grid`, and neither is empty."""
    surfaces = surface_voxels(result), surface_voxels(reference)
    flat = [np.flatnonzero(surface) for surface in surfaces]
    points = [grid.points(np.column_stack(np.unravel_index(voxels, grid.shape))) for voxels in flat]
    distances = []
    for own, other, too_large in ((0, 1, ~reference.ravel()[flat[0]]), (1, 0, result.ravel()[flat[1]])):
        apart = ~surfaces[other].ravel()[flat[own]]
        mm = np.zeros(len(apart))
        mm[apart] = nearest_mm(points[own][apart], points[other])
        distances.append(np.where(too_large, mm, -mm))
    return SurfaceDistances(*distances)
