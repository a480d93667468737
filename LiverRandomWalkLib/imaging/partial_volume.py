"""Making up for the liver that thick slices hide."""

from __future__ import annotations

import numpy as np

from ..core.volume import Volume
from .hounsfield import CLAMP_HU

LUNG_HU, _TISSUE_HU = -850.0, 90.0
#: A voxel is mixed if it lies between one that is mostly lung and one that is brighter than itself by this much.
_MOSTLY_LUNG_HU, _RISE_HU = -500, 50
#: The correction sets in at the first thickness, and is whole from the second.
_THICKNESS_MM = (3.0, 7.0)
#: Beyond this thickness, the nets put a surface that faces along the slices' axis this share of it too far in.
#: That was measured on thin training scans, averaged into thick slices.
_THIN_MM, _LOST_SHARE = 2.5, 0.2


def with_lung_unmixed(scan: Volume) -> Volume:
    """The scan as if its lung had been clamped before the slices were averaged, and not after.

    Lung is so dark that a voxel of half lung and half liver looks like lung, which lowers the dome.
    """
    axis = int(scan.grid.spacing_mm.argmax())
    weight = np.interp(scan.grid.spacing_mm[axis], _THICKNESS_MM, (0, 1))
    if not weight:
        return scan
    voxels = scan.voxels.copy()
    planes, unmixed = np.moveaxis(scan.voxels, axis, 0), np.moveaxis(voxels, axis, 0)
    for before, own, after, target in zip(planes, planes[1:], planes[2:], unmixed[1:]):
        is_mixed = (np.minimum(before, after) < _MOSTLY_LUNG_HU) & (own < _TISSUE_HU)
        is_mixed &= np.maximum(before, after) - _RISE_HU > np.maximum(own, CLAMP_HU[0])
        seen_hu = np.maximum(own[is_mixed], CLAMP_HU[0])
        true_hu = np.interp(own[is_mixed], (LUNG_HU, _TISSUE_HU), (CLAMP_HU[0], _TISSUE_HU))
        target[is_mixed] = seen_hu + weight * (true_hu - seen_hu)
    return Volume(voxels, scan.grid)


def with_lost_rim(logit: np.ndarray, spacing_mm: np.ndarray, scan_spacing_mm: np.ndarray) -> np.ndarray:
    """The logit with its surface moved outwards along the axis in which the scan is coarse. Both grids are upright."""
    axis = int(scan_spacing_mm.argmax())
    lost_mm = _LOST_SHARE * (scan_spacing_mm[axis] - _THIN_MM)
    if lost_mm <= 0 or logit.shape[axis] < 2:
        return logit
    return logit + np.float32(lost_mm / spacing_mm[axis]) * np.abs(np.gradient(logit, axis=axis))
