"""All the anatomy of one scan."""

from __future__ import annotations

from typing import Callable

import numpy as np

from ..core.landmarks import Landmarks
from ..core.volume import Volume
from ..preprocess.intensity import working_copy
from .body import air_mask, body_mask, centre_of
from .dome import find_dome, right_lung
from .ribcage import cage_depth_mm, rib_centroids

SPACING_MM = (3.0, 3.0, 3.0)


def find_landmarks(scan: Volume, outline: Callable[[np.ndarray, np.ndarray], np.ndarray] | None = None) -> Landmarks:
    """Landmarks of a scan on any grid. `outline` is another way to the body, from voxels and spacing."""
    coarse = working_copy(scan, scan.grid.covering(SPACING_MM))
    grid, air = coarse.grid, air_mask(coarse)
    body = body_mask(~air, grid.spacing_mm) if outline is None else outline(coarse.voxels, grid.spacing_mm)
    centre = centre_of(body)
    lung = right_lung(air & body, centre[1], grid)
    ribs = rib_centroids(coarse, body)
    depth_mm = cage_depth_mm(ribs, body, centre, grid.spacing_mm)
    return Landmarks(grid, coarse.voxels, body, centre, lung, find_dome(lung, grid), ribs, depth_mm)
