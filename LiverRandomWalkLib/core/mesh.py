"""A surface of triangles."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points in LPS millimetres, and triangles that run anticlockwise seen from outside."""

    points: np.ndarray
    triangles: np.ndarray
    normals: np.ndarray

    @property
    def volume_ml(self) -> float:
        a, b, c = (self.points[self.triangles[:, i]].astype(float) for i in range(3))
        return float((np.cross(a, b) * c).sum()) / 6000
