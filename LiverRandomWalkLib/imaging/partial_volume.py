"""Making up for the liver that thick slices hide."""

from __future__ import annotations

import numpy as np

from ..core.patch import Patch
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
#: The noise is sampled this far around the liver's centre. Slices overlap if neighbours share this much of it.
_SAMPLE_MM, _OVERLAPPING, _THICKEST_MM = 25.0, 0.4, 10.0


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


def with_lost_rim(logit: Patch, scan: Volume) -> np.ndarray:
    """The logit, on an upright grid, with its surface moved outwards along the axis in which the scan is coarse."""
    axis = int((scan.grid.upright_spacing_mm * [1.1, 1, 1]).argmax())  # in doubt, the slices are axial
    inside = np.argwhere(logit.voxels[::2, ::2, ::2] > 0)
    if not len(inside) or logit.voxels.shape[axis] < 2:
        return logit.voxels
    centre = logit.volume.grid.points(2 * inside.mean(axis=0)[None])
    sample = scan.crop(scan.grid.box_around(centre + _SAMPLE_MM * np.vstack([np.eye(3), -np.eye(3)])))
    lost_mm = _LOST_SHARE * (thickness_mm(sample, axis) - _THIN_MM)
    if lost_mm <= 0:
        return logit.voxels
    return logit.voxels + np.float32(lost_mm / logit.grid.spacing_mm[axis]) * np.abs(
        np.gradient(logit.voxels, axis=axis)
    )


def thickness_mm(tissue: Volume, upright_axis: int) -> float:
    """That of the slices: their spacing, unless they share their noise, as overlapping or interpolated ones do."""
    grid = tissue.grid
    axis = int(np.abs(grid.affine[2 - upright_axis, :3] / grid.spacing_mm).argmax())
    step_mm, planes = float(grid.spacing_mm[axis]), np.moveaxis(tissue.voxels, axis, 0).astype(np.float32)
    noise = np.sign(np.diff(np.diff(planes, 2, axis=1), 2, axis=2))  # the sign alone, so that edges count no more
    lags = np.arange(min(len(noise), 2 + int(_THICKEST_MM / 2 / step_mm)))
    if len(lags) < 2 or not noise.any():
        return step_mm
    shared = np.sin(
        np.pi / 2 * np.array([np.mean(noise[lag:] * noise[: len(noise) - lag]) for lag in lags]) / np.mean(noise**2)
    )
    if shared[1] < _OVERLAPPING:
        return step_mm
    # Slices that lie half their thickness apart share half their noise.
    half_mm = step_mm * np.interp(-0.5, -np.minimum.accumulate(shared), lags)
    return max(step_mm, min(2 * float(half_mm), _THICKEST_MM))
