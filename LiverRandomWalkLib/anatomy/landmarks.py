"""All the anatomy of one scan."""

from __future__ import annotations

import numpy as np

from ..core.landmarks import Landmarks
from ..core.volume import Volume
from .body import air_mask, body_mask, centre_of
from .dome import find_dome, right_lung
from .ribcage import cage_depth_mm, rib_centroids


def find_landmarks(scan: Volume, body: np.ndarray | None = None) -> Landmarks:
    """Landmarks of an upright scan at about 3 mm. The body's outline may be supplied."""
    grid = scan.grid
    air = air_mask(scan)
    if body is None:
        body = body_mask(~air, grid.spacing_mm)
    centre = centre_of(body)
    lung = right_lung(air & body, centre[1], grid)
    ribs = rib_centroids(scan, body)
    return Landmarks(
        grid, body, centre, lung, find_dome(lung, grid), ribs, cage_depth_mm(ribs, body, centre, grid.spacing_mm)
    )
