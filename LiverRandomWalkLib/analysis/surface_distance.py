"""Distances between the surfaces of two masks, in the patient."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..imaging.morphology import outermost
from ..imaging.points import PointSearch

#: Colours by signed distance in millimetres: blue where the result is too small, red where it is too large.
DISTANCE_COLOURS = ((-5.0, (40, 80, 200)), (0.0, (240, 240, 240)), (5.0, (200, 30, 40)))


@dataclass(frozen=True, eq=False)
class SurfaceDistances:
    """From each surface voxel of one mask to the nearest of the other. Positive is outside the reference."""

    result_to_reference_mm: np.ndarray
    reference_to_result_mm: np.ndarray
    result_points: np.ndarray

    def at(self, points: np.ndarray) -> np.ndarray:
        """The signed distance at points on the result's surface: the mean of the nearest surface voxels."""
        count = min(4, len(self.result_points))
        nearest = PointSearch(self.result_points).nearest(points, count=count)[1].reshape(len(points), count)
        return self.result_to_reference_mm[nearest].mean(axis=1)

    def histogram(self, limit_mm: int = 10) -> tuple[np.ndarray, np.ndarray]:
        """The centres of 1 mm bins, and the percent of both surfaces in each (Zheng et al., Fig. 11)."""
        signed = np.concatenate([self.result_to_reference_mm, self.reference_to_result_mm])
        bins = np.rint(signed.clip(-limit_mm, limit_mm)).astype(int) + limit_mm
        counts = np.bincount(bins, minlength=2 * limit_mm + 1)
        return np.arange(-limit_mm, limit_mm + 1.0), 100 * counts / len(signed)

    @property
    def both_mm(self) -> np.ndarray:
        return np.abs(np.concatenate([self.result_to_reference_mm, self.reference_to_result_mm]))


def surface_distances(result: np.ndarray, reference: np.ndarray, grid: Grid) -> SurfaceDistances:
    """Both masks lie on `grid`, and neither is empty."""
    surfaces = outermost(result), outermost(reference)
    flat = [np.flatnonzero(surface) for surface in surfaces]
    points = [grid.points(np.column_stack(np.unravel_index(voxels, grid.shape))) for voxels in flat]
    distances = []
    for own, other, too_large in ((0, 1, ~reference.ravel()[flat[0]]), (1, 0, result.ravel()[flat[1]])):
        apart = ~surfaces[other].ravel()[flat[own]]
        mm = np.zeros(len(apart))
        mm[apart] = PointSearch(points[other]).nearest(points[own][apart])[0]
        distances.append(np.where(too_large, mm, -mm))
    return SurfaceDistances(distances[0], distances[1], points[0])
