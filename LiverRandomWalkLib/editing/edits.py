"""A user's edits, and the strokes that they make on a working grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Grid, box_of, start_of
from ..core.patch import Patch
from ..core.structures import Structure
from ..imaging.morphology import dilate
from ..imaging.resample import nearest

#: The voxels of the scan that were painted with each structure, `NOT_LIVER` or `ERASER`, as n x 3 array indices.
Edits = dict[Structure, np.ndarray]


@dataclass(frozen=True, eq=False)
class Stroke:
    """Neighbouring voxels of a working grid that were painted with the same brush."""

    brush: Structure
    mask: Patch

    @property
    def key(self) -> tuple[object, ...]:
        return self.brush, repr(self.mask.box), self.mask.voxels.tobytes()


def mask_of(indices: np.ndarray, grid: Grid) -> Patch:
    mask = Patch.zeros(grid, box_of(indices))
    mask.voxels[tuple((indices - start_of(mask.box)).T)] = True
    return mask


def strokes_of(edits: Edits, scan_grid: Grid, working_grid: Grid) -> list[Stroke]:
    """Each edit marks the working voxel that holds it, and those whose centres it holds."""
    strokes = []
    for brush in sorted(edits, key=lambda brush: brush.label):
        painted = mask_of(edits[brush], scan_grid).volume
        reach_mm = working_grid.spacing_mm.max()
        box = working_grid.box_around(np.vstack([painted.grid.corners() - reach_mm, painted.grid.corners() + reach_mm]))
        grid = working_grid.crop(box)
        marked = Patch(nearest(painted, grid).voxels.copy(), working_grid, box)
        holders = np.floor(grid.indices(scan_grid.points(edits[brush])) + 0.501).astype(int)
        marked.voxels[tuple(holders.clip(0, np.array(grid.shape) - 1).T)] = True
        marked = marked.trimmed()
        numbers = marked.like(ndimage.label(dilate(marked.voxels))[0] * marked.voxels)
        for number, inner in enumerate(ndimage.find_objects(numbers.voxels), 1):
            strokes.append(Stroke(brush, numbers.crop(inner).like(numbers.voxels[inner] == number)))
    return strokes
