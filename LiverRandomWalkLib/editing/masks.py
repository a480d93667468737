"""From probabilities on a working grid to masks on the scan's own."""

from __future__ import annotations

from collections.abc import Mapping

from ..core.grid import Grid
from ..core.patch import Patch, bounds, union
from ..core.segmentation import Segmentation, joined
from ..core.structures import ERASER, LESIONS, LIVER, NOT_LIVER, Structure
from ..imaging.resample import resample
from .edits import Edits, mask_of

_SLAB_VOXELS = 4_000_000


def masks_of(probabilities: Mapping[Structure, Patch], edits: Edits, grid: Grid) -> Segmentation:
    """A surface lies where the interpolated probability is one half, and a painted voxel keeps its brush."""
    masks = {structure: _thresholded(probability, grid) for structure, probability in probabilities.items()}
    for structure in set(masks) - {LIVER}:
        in_liver = masks[LIVER].on(masks[structure].box).voxels
        if structure.part_of == LIVER:
            masks[structure].voxels[~in_liver] = False
        elif structure not in edits or not masks[LIVER].values_at(edits[structure]).any():
            masks[structure].voxels[in_liver] = False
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


def _thresholded(probability: Patch, grid: Grid) -> Patch:
    """It goes slab by slab, so that no float copy of a fine scan is needed."""
    source = probability.crop(bounds(probability.voxels > 0.5, 2)).volume
    mask = Patch.zeros(grid, grid.box_around(source.grid.corners(1))) if source.voxels.size else Patch.zeros(grid)
    if mask.voxels.size:
        slices, step = mask.box[0], max(1, _SLAB_VOXELS // mask.voxels[0].size)
        for start in range(slices.start, slices.stop, step):
            slab = (slice(start, min(start + step, slices.stop)), *mask.box[1:])
            mask.view(slab)[...] = resample(source, grid.crop(slab)).voxels > 0.5
    return mask


def _with_painted(masks: dict[Structure, Patch], edits: Edits, grid: Grid) -> Segmentation:
    for brush in (brush for brush in edits if brush != ERASER):
        painted = mask_of(edits[brush], grid)
        # Another structure takes its voxels from its like, and leaves the liver and its lesions as they are.
        spared = (LIVER, LESIONS) if brush not in (LIVER, LESIONS, NOT_LIVER) else (brush.part_of,)
        for structure in set(masks) - {brush, *spared}:
            masks[structure].voxels[painted.on(masks[structure].box).voxels] = False
        if brush != NOT_LIVER:
            masks[brush] = joined(masks.get(brush, painted), painted)
    return Segmentation.of(grid, masks)
