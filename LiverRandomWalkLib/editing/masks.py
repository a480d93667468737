"""From probabilities on a working grid to masks on the scan's own."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.grid import Grid
from ..core.patch import Patch, bounds, grown, union
from ..core.segmentation import Segmentation, joined, overlap, without
from ..core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, NOT_OTHER, SPLEEN, VEINS, VENA_CAVA, Structure
from ..core.volume import Volume
from ..imaging.resample import resample
from .edits import Edits, mask_of


def masks_of(found: Mapping[Structure, Patch], edits: Edits, grid: Grid) -> Segmentation:
    """The masks as they lie to each other. A painted voxel keeps its brush."""
    masks = dict(found)
    for structure in set(masks) - {LIVER, VENA_CAVA}:
        own = masks[structure]
        if structure.part_of == LIVER:
            masks[structure] = overlap(own, masks[LIVER])
        elif structure in VEINS:
            masks[structure] = without(own, masks.get(VENA_CAVA, Patch.zeros(grid)))
        elif structure not in edits or not masks[LIVER].values_at(edits[structure]).any():
            masks[structure] = without(own, masks[LIVER])
    return _with_painted(masks, edits, grid)


def changed_like(start: Segmentation, before: Segmentation, after: Segmentation, edits: Edits) -> Segmentation:
    """`start` with the changes that lead from `before` to `after`. The rest of it stays, voxel for voxel."""
    masks, nothing = {}, Patch.zeros(start.grid)
    for structure in {*start, *after}:
        own, old, new = (segmentation.get(structure, nothing) for segmentation in (start, before, after))
        box = union([own.box, old.box, new.box])
        own, old, new = own.on(box), old.on(box), new.on(box)
        masks[structure] = own.like((own.voxels | (new.voxels & ~old.voxels)) & ~(old.voxels & ~new.voxels))
    return _with_painted(masks, edits, start.grid)


def thresholded(probability: Patch, grid: Grid) -> Patch:
    """The mask whose surface lies where the interpolated probability is one half."""
    source = probability.crop(bounds(probability.voxels > 0.5, 2)).volume
    if not source.voxels.size:
        return Patch.zeros(grid)
    mask = Patch.zeros(grid, grid.box_around(source.grid.corners(1)))
    _threshold_into(mask, source)
    return mask.trimmed()


def thresholded_again(probability: Patch, earlier: Patch, earlier_mask: Patch) -> Patch:
    """As `thresholded`, but only where the probability differs from an earlier one, whose mask is known."""
    probability, grid = probability.on(union([probability.box, earlier.box])), earlier_mask.grid
    changed = probability.crop(bounds(probability.voxels != earlier.on(probability.box).voxels))
    if not changed.voxels.size:
        return earlier_mask
    box = grown(grid.box_around(changed.volume.grid.corners(1)), 1, grid.shape)
    mask = earlier_mask.on(union([earlier_mask.box, box]))
    _threshold_into(mask.within(box), probability.volume)
    return mask.trimmed()


def _threshold_into(mask: Patch, probability: Volume) -> None:
    for slab in mask.slabs() if mask.voxels.size else ():
        slab.voxels[...] = resample(probability, slab.volume.grid).voxels > 0.5


def _with_painted(masks: dict[Structure, Patch], edits: Edits, grid: Grid) -> Segmentation:
    for brush in (brush for brush in edits if brush != ERASER):
        painted = mask_of(edits[brush], grid)
        for structure in set(masks) - {brush, *_spared_by(brush)}:
            masks[structure] = without(masks[structure], painted)
        if brush not in (NOT_LIVER, NOT_OTHER):
            masks[brush] = joined(masks.get(brush, painted), painted)
    return Segmentation.of(grid, masks)


def _spared_by(brush: Structure) -> tuple[Structure, ...]:
    """The structures that a voxel painted with this brush may still belong to."""
    liver_brushes = {LIVER: VEINS, LESIONS: (LIVER, *VEINS), NOT_LIVER: (*VEINS, SPLEEN)}
    return liver_brushes.get(brush, (LIVER, LESIONS))
