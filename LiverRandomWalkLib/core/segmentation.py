"""The masks of one scan."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Callable

import numpy as np

from .grid import Grid, start_of
from .patch import Patch, union
from .structures import LESIONS, LIVER, Structure


class Segmentation(dict[Structure, Patch]):
    """A mask for each structure, all on one grid and in the order of their labels. They may overlap.

    A structure includes its parts. The liver always has a mask; no other mask is empty.
    """

    @classmethod
    def of(cls, grid: Grid, masks: Mapping[Structure, Patch]) -> Segmentation:
        found = {LIVER: Patch.zeros(grid), **{structure: mask.trimmed() for structure, mask in masks.items()}}
        for structure, mask in list(found.items()):
            whole = found.setdefault(structure.part_of, mask) if structure.part_of else mask
            if structure.part_of and (mask.voxels > whole.on(mask.box).voxels).any():
                found[structure.part_of] = joined(whole, mask)
        in_order = sorted(found, key=lambda structure: structure.label)
        return cls({item: found[item] for item in in_order if found[item].voxels.size or item == LIVER})

    @property
    def grid(self) -> Grid:
        return self[LIVER].grid

    @property
    def others(self) -> dict[Structure, Patch]:
        """The masks but those of the liver and its lesions."""
        return {structure: mask for structure, mask in self.items() if structure not in (LIVER, LESIONS)}

    def moved(self, move: Callable[[Patch], Patch]) -> Segmentation:
        """The masks on the grid that `move` takes each of them to."""
        masks = {structure: move(mask) for structure, mask in self.items()}
        return Segmentation.of(masks[LIVER].grid, masks)

    def labels(self) -> np.ndarray:
        """One label image on the whole grid: the liver, its lesions, and a user's structures outside the liver."""
        labels = np.zeros(self.grid.shape, np.uint8)
        own = [structure for structure in self if structure.file is None]
        for structure in sorted(own, key=lambda structure: structure in (LIVER, LESIONS)):
            np.copyto(labels[self[structure].box], np.uint8(structure.label), where=self[structure].voxels)
        return labels

    def fingerprint(self) -> dict[str, list[float]]:
        """The voxel count and the centre in the patient of each mask. Any edit or shift changes it."""
        fingerprint = {}
        for structure, mask in self.items():
            plane_sums = mask.voxels.sum(axis=0, dtype=np.uint16)
            slice_sums = [np.count_nonzero(plane) for plane in mask.voxels]
            profiles = slice_sums, plane_sums.sum(axis=1), plane_sums.sum(axis=0)
            centre = [np.average(np.arange(len(profile)), weights=profile) for profile in profiles]
            point = self.grid.points(np.array([centre]) + start_of(mask.box))[0]
            fingerprint[structure.key] = [int(plane_sums.sum()), *point.round(3).tolist()]
        return fingerprint


def joined(first: Patch, second: Patch) -> Patch:
    """The union of two masks on one grid."""
    both = first.on(union([first.box, second.box]))
    if second.voxels.size:
        both.view(second.box)[...] |= second.voxels
    return both


def without(mask: Patch, other: Patch) -> Patch:
    """The voxels of a mask that another on its grid does not have."""
    shared = other.within(mask.box)
    if not shared.voxels.size:
        return mask
    rest = mask.like(mask.voxels.copy())
    rest.view(shared.box)[shared.voxels] = False
    return rest
