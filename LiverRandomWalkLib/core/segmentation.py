"""The masks of one scan."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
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
            if structure.part_of and whole is not mask and overlap(mask, whole).count < mask.count:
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

    def in_label_image(self) -> list[tuple[Patch, int]]:
        """The masks and values of one label image: a user's structures outside the liver, the liver and its lesions."""
        own = [structure for structure in self if structure.file is None]
        return [(self[item], item.label) for item in sorted(own, key=lambda item: item in (LIVER, LESIONS))]

    def labels(self) -> np.ndarray:
        """That label image, on the whole grid."""
        count, *in_plane = self.grid.shape
        return np.fromiter(label_slices(self.grid, self.in_label_image()), (np.uint8, in_plane), count)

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


def label_slices(grid: Grid, masks: Sequence[tuple[Patch, int]]) -> Iterator[np.ndarray]:
    """The slices of the image in which each mask has its value, and lies over those before it."""
    dtype = np.min_scalar_type(max((value for _, value in masks), default=0))
    for k in range(grid.shape[0]):
        plane = np.zeros(grid.shape[1:], dtype)
        for mask, value in masks:
            if mask.box[0].start <= k < mask.box[0].stop:
                np.copyto(plane[mask.box[1:]], dtype.type(value), where=mask.voxels[k - mask.box[0].start])
        yield plane


def overlap(first: Patch, second: Patch) -> Patch:
    """The voxels that two masks on one grid share."""
    shared = first.within(second.box)
    return shared.like(shared.voxels & second.within(shared.box).voxels)


def joined(*masks: Patch) -> Patch:
    """The union of masks on one grid, or of labels that do not overlap."""
    whole = Patch.zeros(masks[0].grid, union(mask.box for mask in masks), masks[0].voxels.dtype.type)
    for mask in (mask for mask in masks if mask.voxels.size):
        np.maximum(whole.view(mask.box), mask.voxels, out=whole.view(mask.box))
    return whole


def without(mask: Patch, other: Patch) -> Patch:
    """The voxels of a mask that another on its grid does not have."""
    shared = overlap(other, mask)
    if not shared.voxels.any():
        return mask
    rest = mask.like(mask.voxels.copy())
    rest.view(shared.box)[shared.voxels] = False
    return rest
