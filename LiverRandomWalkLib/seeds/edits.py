"""A user's edits, and the strokes that they make on a working grid."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.errors import InputError
from ..core.grid import Box, Grid, box_of, shape_of, start_of
from ..core.volume import Volume
from ..preprocess.morphology import bounds, dilate, nested, within
from ..preprocess.resample import nearest


@dataclass(frozen=True, eq=False)
class Stroke:
    """Neighbouring voxels of one seed value: `mask` on the part `box` of a working grid."""

    value: int
    box: Box
    mask: np.ndarray

    @property
    def key(self) -> tuple[object, ...]:
        return self.value, tuple((part.start, part.stop) for part in self.box), self.mask.tobytes()

    def on(self, box: Box) -> np.ndarray:
        """The mask on a box that holds the stroke's own."""
        mask = np.zeros(shape_of(box), bool)
        mask[within(self.box, box)] = self.mask
        return mask


@dataclass(frozen=True, eq=False)
class Edits:
    """The voxels of the scan that the user touched: n x 3 array indices, and their `Seed` values."""

    indices: np.ndarray
    values: np.ndarray

    @classmethod
    def of(cls, seeds: Volume, grid: Grid) -> Edits:
        """From a seed image, which may lie on another grid than the scan's."""
        if seeds.voxels.min() < 0 or seeds.voxels.max() > 255:
            raise InputError("The seed image has values outside 0 to 255. Check that it is the seeds and not a scan.")
        voxels = nearest(seeds, grid).voxels
        box = bounds(voxels)
        indices = np.argwhere(voxels[box]) + start_of(box)
        if not len(indices) and seeds.voxels.any():
            raise InputError("The seeds lie outside the scan. Check that they were painted on this scan.")
        return cls(indices, voxels[tuple(indices.T)].astype(np.uint8))

    def image(self, box: Box) -> np.ndarray:
        """The seed image, on a box that holds every edit."""
        voxels = np.zeros(shape_of(box), np.uint8)
        voxels[tuple((self.indices - start_of(box)).T)] = self.values
        return voxels

    @property
    def box(self) -> Box:
        return box_of(self.indices)

    def strokes(self, grid: Grid, lattice: Grid) -> list[Stroke]:
        """Each edit marks the lattice voxel that holds it, and those whose centres it holds."""
        painted = Volume(self.image(self.box), grid.crop(self.box))
        box = lattice.box_around(
            np.vstack([painted.grid.corners() + shift * lattice.spacing_mm.max() for shift in (-1, 1)])
        )
        crop = lattice.crop(box)
        seeds = nearest(painted, crop).voxels.copy()
        centres = np.clip(
            np.floor(crop.indices(grid.points(self.indices)) + 0.501).astype(int), 0, np.array(crop.shape) - 1
        )
        strokes = []
        for value in np.unique(self.values).tolist():
            mask = seeds == value
            mask[tuple(centres[self.values == value].T)] = True
            used = bounds(mask)
            labels = ndimage.label(dilate(mask[used]))[0] * mask[used]
            for number, part in enumerate(ndimage.find_objects(labels), 1):
                place = nested(part, nested(used, box))
                strokes.append(Stroke(value, place, labels[part] == number))
        return strokes
