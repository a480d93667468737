"""Lesion candidates inside a liver. They are no diagnosis."""

from __future__ import annotations

from typing import Callable

import numpy as np

from ..core.patch import Patch, bounds
from ..core.volume import Volume
from ..imaging.filters import sigmoid
from ..imaging.morphology import around_pieces, components, dilate, erode, fill_holes, pieces_where, touching
from ..walker.band import BandParams, walk_band
from ..walker.solve import INSIDE, OUTSIDE

#: About 7 mm across. Smaller spots cannot be told from noise and vessels at the working resolution.
MIN_LESION_ML = 0.2
#: A candidate must be this sure somewhere.
_CORE_LOGIT = 1.5
_IN_LESION = 3  # the walker's third label
#: A lesion of this size is no vessel, and what looks like a vein in it is a vessel of its own.
_TUMOUR_ML = 8.0
#: Veins that are pressed against a tumour may be taken for its rim, to this depth in working voxels.
_RIM_STEPS = 2
#: A smaller candidate is a vein if this share of it lies in or on one.
_VEIN_SHARE = 0.5


def tumour_cores(lesions: np.ndarray, voxel_ml: float) -> np.ndarray:
    """Where no vein is to be drawn, given the probability of lesion."""
    return erode(_large(lesions > 0.5, voxel_ml, _TUMOUR_ML), _RIM_STEPS)


def without_veins(lesions: Patch, hu: np.ndarray, liver_hu: float, veins: Callable[[], np.ndarray]) -> Patch:
    """The probability without the candidates that are veins. Those are looked for only if one is small and bright."""
    numbers, sizes = components(lesions.voxels > 0.5)
    inside = numbers > 0
    is_bright = np.bincount(numbers[inside], hu[inside], len(sizes)) > liver_hu * sizes
    is_suspect = is_bright & (sizes * lesions.grid.voxel_ml < _TUMOUR_ML)
    if not is_suspect.any():
        return lesions
    is_vein = is_suspect & (np.bincount(numbers[dilate(veins())], minlength=len(sizes)) > _VEIN_SHARE * sizes)
    return lesions.like(lesions.voxels * ~around_pieces(pieces_where(is_vein, numbers), inside))


def walk_lesions(scan: Volume, liver: np.ndarray, logit: np.ndarray) -> np.ndarray:
    """The probability of lesion, given that of the whole liver and a logit of the candidates."""
    lesion = np.zeros_like(liver)
    found = _large(touching((logit > 0) & (liver > 0.5), logit > _CORE_LOGIT), scan.grid.voxel_ml)
    box = bounds(found, 4)
    if not found.any():
        return lesion
    found, whole, logit = fill_holes(found[box]), liver[box], logit[box]
    logit = np.where(found == (logit > 0), logit, np.where(found, BandParams().sure_logit, -logit))
    in_lesion = whole * sigmoid(logit)
    seeds = np.where(whole > 0.5, np.uint8(INSIDE), np.uint8(OUTSIDE))
    seeds[dilate(found, 3)] = 0
    seeds[found & (logit >= BandParams().sure_logit)] = _IN_LESION
    walked = walk_band(scan.crop(box), seeds, [whole - in_lesion, 1 - whole, in_lesion], in_lesion)
    chance = walked.probability(_IN_LESION) / np.maximum(1 - walked.probability(OUTSIDE), 0.5)
    lesion[box] = chance * dilate(_large(chance > 0.5, scan.grid.voxel_ml), 2)
    return lesion


def _large(mask: np.ndarray, voxel_ml: float, least_ml: float = MIN_LESION_ML) -> np.ndarray:
    labels, sizes = components(mask)
    return pieces_where(sizes * voxel_ml >= least_ml, labels)
