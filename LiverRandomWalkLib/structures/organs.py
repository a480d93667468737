"""The spleen, the vena cava and the aorta, from a net at 3 mm."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ..core.grid import Grid
from ..core.patch import Patch, bounds
from ..core.volume import Volume
from ..imaging.filters import sigmoid
from ..imaging.hounsfield import working_patch
from ..imaging.morphology import dilate, erode, fill_holes, largest, touching
from ..imaging.resample import resample
from ..io.models import load_net
from ..networks import unet
from ..walker.band import sure_seeds, walk_band
from ..walker.solve import INSIDE

#: The net looks this far below and above the liver, since a large spleen reaches well beyond it.
_BELOW_MM, _ABOVE_MM = 90.0, 45.0
#: Nothing that it finds lies further right of the body's axis, or further in front of it.
_RIGHT_MM, _FRONT_MM = 70.0, 105.0
_SMALLEST_SPLEEN_ML, _SMALLEST_CAVA_ML, _SMALLEST_AORTA_ML = 20.0, 5.0, 3.0
#: The cava is drawn from the lowest to the highest slice of the liver, and this much further.
_CAVA_BEYOND_MM = 9.0
_SURE_LOGIT = 8.0


@dataclass(frozen=True, eq=False)
class Organs:
    """Logits around each organ; None if it was not found."""

    spleen: Patch | None
    vena_cava: Patch | None
    aorta_hu: float | None


def find_organs(hu: Patch, axis: np.ndarray, liver: Patch) -> Organs:
    """`hu` is the body at 3 mm and `liver` lies on its grid. `axis` is the row and column of the body's long axis."""
    description, weights = load_net("organs")
    below, above, front, right = (round(mm / 3) for mm in (_BELOW_MM, _ABOVE_MM, _FRONT_MM, _RIGHT_MM))
    slices, (row, column) = liver.trimmed().box[0], np.rint(axis).astype(int).tolist()
    in_plane = slice(row - front, hu.box[1].stop), slice(column - right, hu.box[2].stop)
    hu = hu.within((slice(slices.start - below, slices.stop + above), *in_plane))
    if not hu.voxels.size:
        return Organs(None, None, None)
    logits = unet.run(description, weights, unet.scaled(hu.voxels, description)[None])

    beyond, heights = round(_CAVA_BEYOND_MM / 3), np.arange(hu.box[0].start, hu.box[0].stop)
    logits["vena_cava"][(heights < slices.start - beyond) | (heights >= slices.stop + beyond)] = -_SURE_LOGIT
    found = logits["vena_cava"] > 0
    shadow = np.asarray(largest(found).any(axis=0))
    cava = touching(found, dilate(shadow, 2) & found)  # a flat cava may be lost for a few slices
    spleen, lumen = fill_holes(largest(logits["spleen"] > 0)), hu.like(erode(logits["aorta"] > 0))
    return Organs(
        _logit_of(hu.like(logits["spleen"]), spleen) if hu.like(spleen).volume_ml >= _SMALLEST_SPLEEN_ML else None,
        _logit_of(hu.like(logits["vena_cava"]), cava) if hu.like(cava).volume_ml >= _SMALLEST_CAVA_ML else None,
        float(np.median(hu.voxels[lumen.voxels])) if lumen.volume_ml >= _SMALLEST_AORTA_ML else None,
    )


def walked(scan: Volume, logit: Patch, grid: Grid) -> Patch:
    """An organ's probability on a working grid, with its surface drawn by the walker."""
    fine = working_patch(scan, grid, grid.box_around(logit.volume.grid.corners()))
    fine_logit = resample(logit.volume, fine.volume.grid, outside=-_SURE_LOGIT).voxels
    chance = sigmoid(fine_logit)
    return fine.like(walk_band(fine.volume, sure_seeds(fine_logit), [chance, 1 - chance], chance).probability(INSIDE))


def _logit_of(logit: Patch, mask: np.ndarray) -> Patch:
    """The logit around the chosen mask, made to agree with it."""
    values = np.where(mask, np.abs(logit.voxels), np.where(dilate(mask, 2), -np.abs(logit.voxels), -_SURE_LOGIT))
    return logit.like(values.clip(-_SURE_LOGIT, _SURE_LOGIT).astype(np.float32)).crop(bounds(mask, 2))
