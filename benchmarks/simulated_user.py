"""Strokes as someone who knows the true outline would paint them."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from LiverRandomWalkLib import Grid
from LiverRandomWalkLib.core.patch import bounds
from LiverRandomWalkLib.core.structures import Structure
from LiverRandomWalkLib.editing.edits import Edits

BRUSH_MM = 4.0  # across


def deepest(mask: np.ndarray, grid: Grid) -> tuple[float, np.ndarray]:
    """The depth and index of the voxel furthest inside a mask. Fine scans are searched at about 1.5 mm."""
    step = np.maximum(np.rint(1.5 / grid.spacing_mm), 1).astype(int)
    coarse = mask[:: step[0], :: step[1], :: step[2]]
    box = bounds(coarse)
    if not coarse.any():
        return 0.0, np.zeros(3, int)
    depth = ndimage.distance_transform_edt(np.pad(coarse[box], 1), grid.spacing_mm * step)[1:-1, 1:-1, 1:-1]
    return float(depth.max()), (np.unravel_index(depth.argmax(), depth.shape) + np.array([p.start for p in box])) * step


def brush(centres: np.ndarray, grid: Grid) -> np.ndarray:
    reach = (BRUSH_MM / 2 / grid.spacing_mm).astype(int)
    offsets = np.indices(2 * reach + 1).reshape(3, -1).T - reach
    offsets = offsets[np.linalg.norm(offsets * grid.spacing_mm, axis=1) <= BRUSH_MM / 2]
    return np.unique(np.clip((centres[:, None] + offsets).reshape(-1, 3), 0, np.array(grid.shape) - 1), axis=0)


def dab(mask: np.ndarray, grid: Grid) -> np.ndarray:
    return brush(deepest(mask, grid)[1][None], grid)


def line(mask: np.ndarray, grid: Grid) -> np.ndarray:
    """The longest straight stroke in the axial slice through the deepest point, stopping 3 mm short of the edge."""
    centre = deepest(mask, grid)[1]
    inner = ndimage.distance_transform_edt(np.pad(mask[centre[0]], 1), grid.spacing_mm[1:])[1:-1, 1:-1] > 3
    best = centre[None, 1:]
    for angle in np.linspace(0, np.pi, 12, endpoint=False):
        halves = []
        for sign in (1, -1):
            ray = np.rint(centre[1:] + sign * np.outer(np.arange(200) / 2, [np.sin(angle), np.cos(angle)])).astype(int)
            ray = ray.clip(0, np.array(inner.shape) - 1)
            halves.append(ray[: np.append(inner[tuple(ray.T)], False).argmin()])
        best = max(best, np.vstack(halves), key=len)
    return brush(np.column_stack([np.full(len(best), centre[0]), best]), grid)


def plus(edits: Edits | None, indices: np.ndarray, brush: Structure) -> Edits:
    earlier = edits or {}
    return {**earlier, brush: np.vstack([earlier[brush], indices]) if brush in earlier else indices}
