"""Interpolating masks between slices."""

from __future__ import annotations

import numpy as np

from ..core.patch import Patch, grown


def on_even_slices(mask: Patch) -> Patch:
    """The mask on `mask.grid.evenly_spaced()`, with the same volume.

    A slice between two takes their weighted mean area, and its shape from their distance maps.
    """
    if mask.grid.slice_coordinates is None:
        return mask
    from scipy import ndimage

    def depth(plane: np.ndarray) -> np.ndarray:
        if not plane.any():
            return np.zeros(plane.shape)
        return ndimage.distance_transform_edt(plane) - ndimage.distance_transform_edt(~plane)

    grid, in_plane = mask.grid.evenly_spaced(), grown(mask.box, 1, mask.grid.shape)[1:]
    source, even = mask.on((mask.grid.box[0], *in_plane)).voxels, Patch.zeros(grid, (grid.box[0], *in_plane))
    places = mask.grid.indices(grid.points(np.outer(np.arange(grid.shape[0]), [1, 0, 0])))[:, 0]
    for plane, place in zip(even.voxels, places):
        below = min(max(int(place), 0), len(source) - 2)
        lower, upper, weight = source[below], source[below + 1], np.clip(place - below, 0, 1)
        if min(weight, 1 - weight) < 0.02:
            plane[...] = lower if weight < 0.5 else upper
        elif count := round((1 - weight) * np.count_nonzero(lower) + weight * np.count_nonzero(upper)):
            blended = np.where(lower | upper, (1 - weight) * depth(lower) + weight * depth(upper), -np.inf)
            plane.flat[np.argpartition(-blended.ravel(), count - 1)[:count]] = True
    return even
