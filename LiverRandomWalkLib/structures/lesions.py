"""Lesion candidates inside a liver. They are no diagnosis."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.patch import bounds
from ..core.volume import Volume
from ..imaging.filters import sigmoid, smooth
from ..imaging.morphology import components, dilate, fill_holes
from ..walker.band import BandParams, walk_band
from ..walker.solve import INSIDE, OUTSIDE

#: About 7 mm across. Smaller spots cannot be told from noise and vessels at the working resolution.
MIN_LESION_ML = 0.2
_IN_LESION = 3  # the walker's third label
_MIN_CONTRAST_HU = 20.0
_MIN_SPREADS = 2.5
#: Dark and bright things thinner than about twice this are ducts, fissures and vessels.
_DARK_RADIUS_MM = 3.0
_BRIGHT_RADIUS_MM = 6.0
#: A bright part whose length is more than this many times its width is a vessel.
_MAX_ELONGATION = 2.0
_MAX_VESSEL_ML = 8.0


def contrast_logit(scan: Volume, liver: np.ndarray) -> np.ndarray:
    """Above zero in thick, compact parts of the liver that are darker or brighter than the rest."""
    spacing_mm = scan.grid.spacing_mm
    weight = liver.astype(np.float32)
    hu = smooth(scan.voxels * weight, 1.5 / spacing_mm) / np.maximum(smooth(weight, 1.5 / spacing_mm), 1e-3)
    interior = smooth(weight, 3 / spacing_mm) > 0.9
    low, level, high = np.quantile(hu[interior if interior.any() else liver], [0.25, 0.5, 0.75]).tolist()
    contrast = (hu - level) / max(_MIN_CONTRAST_HU, _MIN_SPREADS * min(high - level, level - low) / 0.67)
    logit = np.full(liver.shape, -6, np.float32)
    for sign, radius_mm in ((-1, _DARK_RADIUS_MM), (1, _BRIGHT_RADIUS_MM)):
        apart = liver & (sign * contrast > 1) & (scan.voxels > -30)
        core = smooth(apart & interior, radius_mm / 1.3 / spacing_mm) > 0.7
        near = smooth(core, radius_mm / spacing_mm) > 0.02
        if sign > 0:
            near = _compact(near & apart, spacing_mm, _MAX_ELONGATION)
        logit = np.where(near & liver, np.maximum(logit, np.clip(6 * (sign * contrast - 1), -6, 6)), logit)
    return logit


def without_vessels(scan: Volume, logit: np.ndarray, liver_hu: float) -> np.ndarray:
    """The logit without the bright candidates that are just a knot in a much larger bright tree."""
    found = logit > 0
    bright = smooth(scan.voxels, 1.2 / scan.grid.spacing_mm) > liver_hu + _MIN_CONTRAST_HU
    if not (found & bright).any():
        return logit
    (candidates, sizes), (trees, tree_sizes) = components(found), components(bright)
    bright_share = np.bincount(candidates[bright], minlength=len(sizes)) / np.maximum(sizes, 1)
    tree_size = np.zeros(len(sizes), int)
    np.maximum.at(tree_size, candidates[found & bright], tree_sizes[trees[found & bright]])
    vessel = (bright_share > 0.5) & (tree_size > 4 * sizes) & (sizes * scan.grid.voxel_ml < _MAX_VESSEL_ML)
    return np.where(vessel[candidates] & found, np.float32(-6), logit)


def _compact(mask: np.ndarray, spacing_mm: np.ndarray, max_elongation: float) -> np.ndarray:
    labels, count = ndimage.label(mask)
    keep = np.zeros(count + 1, bool)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        spreads = np.linalg.eigvalsh(np.cov((np.argwhere(labels[box] == number) * spacing_mm).T, bias=True))
        keep[number] = spreads[2] < max_elongation**2 * spreads[0]
    return keep[labels]


def walk_lesions(scan: Volume, liver: np.ndarray, logit: np.ndarray) -> np.ndarray:
    """The probability of lesion, given that of the whole liver and a logit of the candidates."""
    lesion = np.zeros_like(liver)
    found = _large((logit > 0) & (liver > 0.5), scan.grid.voxel_ml)
    box = bounds(found, 4)
    if not found.any():
        return lesion
    found, whole, logit = fill_holes(found[box]), liver[box], logit[box]
    logit = np.where(found & (logit <= 0), BandParams().sure_logit, logit)
    in_lesion = whole * sigmoid(logit)
    seeds = np.where(whole > 0.5, np.uint8(INSIDE), np.uint8(OUTSIDE))
    seeds[dilate(found, 3)] = 0
    seeds[found & (logit >= BandParams().sure_logit)] = _IN_LESION
    walked = walk_band(scan.crop(box), seeds, [whole - in_lesion, 1 - whole, in_lesion], in_lesion)
    chance = walked.probability(_IN_LESION) / np.maximum(1 - walked.probability(OUTSIDE), 0.5)
    lesion[box] = chance * dilate(_large(chance > 0.5, scan.grid.voxel_ml), 2)
    return lesion


def _large(mask: np.ndarray, voxel_ml: float) -> np.ndarray:
    labels, sizes = components(mask)
    return (sizes * voxel_ml >= MIN_LESION_ML)[labels]
