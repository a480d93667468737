"""Telling lesions from liver and vessels by intensity and shape alone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.volume import Volume
from ..preprocess.morphology import components
from ..preprocess.smooth import smooth


@dataclass(frozen=True)
class CandidateParams:
    min_contrast_hu: float = 20.0
    min_spreads: float = 2.5
    #: Dark and bright things thinner than about twice this are ducts, fissures and vessels.
    dark_radius_mm: float = 3.0
    bright_radius_mm: float = 6.0
    #: A bright part whose length is more than this many times its width is a vessel.
    max_elongation: float = 2.0
    max_vessel_ml: float = 8.0


def contrast_logit(scan: Volume, liver: np.ndarray, params: CandidateParams = CandidateParams()) -> np.ndarray:
    """Above zero in thick, compact parts of the liver that are darker or brighter than the rest."""
    spacing_mm = scan.grid.spacing_mm
    weight = liver.astype(np.float32)
    hu = smooth(scan.voxels * weight, 1.5 / spacing_mm) / np.maximum(smooth(weight, 1.5 / spacing_mm), 1e-3)
    interior = smooth(weight, 3 / spacing_mm) > 0.9
    low, level, high = np.quantile(hu[interior if interior.any() else liver], [0.25, 0.5, 0.75]).tolist()
    contrast = (hu - level) / max(params.min_contrast_hu, params.min_spreads * min(high - level, level - low) / 0.67)
    logit = np.full(liver.shape, -6, np.float32)
    for sign, radius_mm in ((-1, params.dark_radius_mm), (1, params.bright_radius_mm)):
        apart = liver & (sign * contrast > 1) & (scan.voxels > -30)
        core = smooth(apart & interior, radius_mm / 1.3 / spacing_mm) > 0.7
        near = smooth(core, radius_mm / spacing_mm) > 0.02
        if sign > 0:
            near = _compact(near & apart, spacing_mm, params.max_elongation)
        logit = np.where(near & liver, np.maximum(logit, np.clip(6 * (sign * contrast - 1), -6, 6)), logit)
    return logit


def without_vessels(
    scan: Volume, logit: np.ndarray, liver_hu: float, params: CandidateParams = CandidateParams()
) -> np.ndarray:
    """The logit without the bright candidates that are just a knot in a much larger bright tree."""
    found = logit > 0
    bright = smooth(scan.voxels, 1.2 / scan.grid.spacing_mm) > liver_hu + params.min_contrast_hu
    if not (found & bright).any():
        return logit
    (candidates, sizes), (trees, tree_sizes) = components(found), components(bright)
    bright_share = np.bincount(candidates[bright], minlength=len(sizes)) / np.maximum(sizes, 1)
    tree_size = np.zeros(len(sizes), int)
    np.maximum.at(tree_size, candidates[found & bright], tree_sizes[trees[found & bright]])
    vessel = (bright_share > 0.5) & (tree_size > 4 * sizes) & (sizes * scan.grid.voxel_ml < params.max_vessel_ml)
    return np.where(vessel[candidates] & found, np.float32(-6), logit)


def _compact(mask: np.ndarray, spacing_mm: np.ndarray, max_elongation: float) -> np.ndarray:
    labels, count = ndimage.label(mask)
    keep = np.zeros(count + 1, bool)
    for number, box in enumerate(ndimage.find_objects(labels), 1):
        spreads = np.linalg.eigvalsh(np.cov((np.argwhere(labels[box] == number) * spacing_mm).T, bias=True))
        keep[number] = spreads[2] < max_elongation**2 * spreads[0]
    return keep[labels]
