"""The anatomy around the liver, as seeds and checks use it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from .errors import NoLiverError
from .grid import Grid


@dataclass(frozen=True, eq=False)
class Dome:
    index: tuple[int, int, int]  # a voxel in the top of the liver
    footprint: np.ndarray  # the right lung in the slice just above


@dataclass(frozen=True, eq=False)
class Landmarks:
    """Arrays and indices on one upright grid."""

    grid: Grid
    hu: np.ndarray
    body: np.ndarray
    centre: np.ndarray  # row and column of the body's long axis
    right_lung: np.ndarray
    dome: Dome | None
    rib_centroids: np.ndarray
    cage_depth_mm: np.ndarray  # negative outside the ribs

    def body_corners(self) -> np.ndarray:
        """Two opposite corners of the box around the body, in the patient."""
        if not self.body.any():
            raise NoLiverError("No liver found: the scan shows no body. Check the series and its voxel spacing.")
        used = [np.flatnonzero(self.body.any(axis=others)) for others in ((1, 2), (0, 2), (0, 1))]
        return self.grid.points(np.array([[u[0] - 2 for u in used], [u[-1] + 2 for u in used]]))

    @property
    def dome_point(self) -> np.ndarray | None:
        return None if self.dome is None else self.grid.points(np.array([self.dome.index]))[0]
