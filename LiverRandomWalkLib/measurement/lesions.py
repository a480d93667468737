"""The size of each lesion."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from ..core.grid import Grid
from ..core.labels import Label
from ..core.result import Lesion, Result
from ..core.volume import Volume
from ..preprocess.morphology import bounds, erode
from .status import middle_of

_ALL_NEIGHBOURS = np.ones((3, 3, 3))


def measure_lesions(lesions: Volume, accepted: np.ndarray | bool) -> tuple[Lesion, ...]:
    """The parts of a mask, largest first. Those with no voxel in `accepted` are candidates."""
    box = bounds(lesions.voxels)
    if box[0].stop == 0:
        return ()
    labels = ndimage.label(lesions.voxels[box], _ALL_NEIGHBOURS)[0]
    grid, accepted = lesions.grid.crop(box), np.broadcast_to(accepted, lesions.grid.shape)[box]
    found = []
    for number, part in enumerate(ndimage.find_objects(labels), 1):
        own = Volume(labels[part] == number, grid.crop(part))
        volume_ml = float(own.voxels.sum(axis=(1, 2)) @ lesions.grid.widths(0)[box[0]][part[0]]) * grid.voxel_ml
        candidate = not (own.voxels & accepted[part]).any()
        found.append(
            Lesion(round(volume_ml, 2), round(axial_diameter_mm(own), 1), middle_of(own.voxels, own.grid), candidate)
        )
    return tuple(sorted(found, key=lambda lesion: -lesion.volume_ml))


def marks_of(lesions: Sequence[Lesion], grid: Grid) -> np.ndarray:
    """A mask with one voxel in each lesion."""
    marks = np.zeros(grid.shape, bool)
    indices = np.rint(grid.indices(np.reshape([lesion.point for lesion in lesions], (-1, 3)))).astype(int)
    marks[tuple(indices[((indices >= 0) & (indices < grid.shape)).all(axis=1)].T)] = True
    return marks


def accepted_lesions(result: Result) -> np.ndarray | None:
    """On the result's box, the lesions that are no longer candidates; None if there are none."""
    accepted = [lesion for lesion in result.lesions or () if not lesion.candidate]
    if not accepted:
        return None
    labels = result.cropped()
    lesions = labels.voxels == Label.LESION
    if result.has_candidates:
        box = bounds(lesions)
        parts = ndimage.label(lesions[box], _ALL_NEIGHBOURS)[0]
        lesions[box] &= np.isin(parts, parts[marks_of(accepted, labels.grid)[box]])
    return lesions


def axial_diameter_mm(lesion: Volume) -> float:
    """The widest caliper reading in any axial slice, from the outer edge of one voxel to that of another."""
    steps = lesion.grid.affine[:3, :3]
    axis = int(np.abs(steps[2] / lesion.grid.spacing_mm).argmax())
    in_plane = [other for other in range(3) if other != axis]
    outline = lesion.voxels & ~erode(np.pad(lesion.voxels, 1), 1, in_plane)[1:-1, 1:-1, 1:-1]
    indices = np.argwhere(outline)
    angles = np.linspace(0, np.pi, 90, endpoint=False)
    heights = lesion.grid.points(indices)[:, :2] @ [np.cos(angles), np.sin(angles)]
    widest = max(np.ptp(heights[indices[:, axis] == k], axis=0).max() for k in np.unique(indices[:, axis]))
    return float(widest + lesion.grid.spacing_mm[in_plane].min())
