"""Searching among points."""

from __future__ import annotations

import numpy as np


class PointSearch:
    def __init__(self, targets: np.ndarray) -> None:
        from scipy.spatial import cKDTree  # it takes a tenth of a second to import, which not every command need pay

        self._tree = cKDTree(targets, leafsize=32, balanced_tree=False, compact_nodes=False)

    def nearest(self, points: np.ndarray, limit_mm: float = np.inf, count: int = 1) -> tuple[np.ndarray, np.ndarray]:
        """The distance from each point to the nearest target, which is infinite beyond the limit, and its row.

        With a `count` above one, each has a column for the nearest, the next and so on.
        """
        return self._tree.query(points, count, distance_upper_bound=limit_mm, workers=-1 if len(points) > 5000 else 1)
