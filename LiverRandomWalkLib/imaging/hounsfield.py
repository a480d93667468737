"""Checking that a scan's values are Hounsfield units, and windows on them."""

from __future__ import annotations

import dataclasses

import numpy as np

from ..core.errors import InputError
from ..core.grid import Box, Grid
from ..core.patch import Patch
from ..core.volume import Volume
from .resample import resample

#: Air, padding, dense bone and metal are limited to this range before any averaging.
CLAMP_HU = (-250.0, 400.0)
#: Level 40, width 400.
ABDOMEN_HU = (-160.0, 240.0)
#: Unenhanced blood and spleen lie at 35 to 60 HU. Any contrast agent lifts one of them above this.
UNENHANCED_HU = 68.0
#: What converters add by mistake: nothing, a lost intercept, an intercept applied twice, unsigned storage.
_OFFSETS = (0, 1024, -1024, 32768)
_SAMPLES = 300_000
#: A scan that was clipped to less than this has lost the edges of its organs.
_NARROWEST_WINDOW_HU = (-90.0, 190.0)


def calibrated(scan: Volume) -> Volume:
    """The scan in Hounsfield units, with a doubt if an offset had to be removed.

    Raises `InputError` for windowed, normalised and MR images. Padding outside the field of view
    lies at or below air, so it has no say.
    """
    voxels = scan.voxels
    if voxels.dtype.kind not in "iuf":
        raise InputError(f"The values are of type {voxels.dtype}, so they are not Hounsfield units.")
    step = max(1, round((voxels.size / _SAMPLES) ** (1 / 3)))
    sample = voxels[::step, ::step, ::step].astype(np.float32).ravel()
    sample = sample[np.isfinite(sample)]
    offset = next((offset for offset in _OFFSETS if _looks_like_a_body(sample - offset, offset == 0)), None)
    if offset is None:
        span = f"from {sample.min():.4g} to {sample.max():.4g}" if sample.size else "that are not numbers"
        raise InputError(
            f"Values {span} do not show fat and soft tissue in Hounsfield units, so this is not a CT of a body as "
            "scanned. Use the original CT, not an MR scan, a mask or a windowed export."
        )
    doubts = scan.doubts
    if offset:
        doubts += (f"An offset of {offset:+d} from Hounsfield units was removed. Check the export.",)
    # Slices of one value pad a scan. Zero is water, which would pass for tissue, so they become air.
    spots = voxels[:, :: max(voxels.shape[1] // 16, 1), :: max(voxels.shape[2] // 16, 1)]
    is_padding = (spots.min(axis=(1, 2)) == spots.max(axis=(1, 2))) & (spots[:, 0, 0] > offset - 50)
    if offset or is_padding.any() or (voxels.dtype.kind == "f" and np.isnan(voxels.min())):
        voxels = np.empty(scan.grid.shape, np.int16)
        for target, plane in zip(voxels, scan.voxels):
            target[...] = np.rint(np.fmin(np.fmax(plane.astype(np.float32) - offset, -1024), 32767))
        voxels[is_padding] = -1024
    return dataclasses.replace(scan, voxels=voxels, doubts=doubts)


def _looks_like_a_body(hu: np.ndarray, as_stored: bool) -> bool:
    """Most of what is denser than lung is fat or soft tissue, both are there, and air lies well below.

    Values as stored may have been clipped to a window. To be shifted they must fit more closely,
    or MR would pass.
    """
    if not hu.size:
        return False
    shows_air = hu.min() <= (-150 if as_stored else -900)
    is_clipped = as_stored and hu.min() <= _NARROWEST_WINDOW_HU[0] and hu.max() >= _NARROWEST_WINDOW_HU[1]
    if not (shows_air or is_clipped):
        return False
    between, fat, soft, dense = np.histogram(hu[hu > hu.min() + 20], [-700, -200, -20, 250, np.inf])[0]
    body = between + fat + soft + dense
    least_share = 0.45 if as_stored else 0.62
    return bool(body > 100 and fat > 0.01 * body and soft > 0.1 * body and fat + soft > least_share * body)


def working_copy(scan: Volume, grid: Grid) -> Volume:
    """The scan on a working grid, clamped, with air beyond its edges."""
    return resample(scan, grid, CLAMP_HU, outside=CLAMP_HU[0])


def working_patch(scan: Volume, grid: Grid, box: Box) -> Patch:
    """The `working_copy` in one box of the grid."""
    return Patch(working_copy(scan, grid.crop(box)).voxels, grid, box)


def level_and_spread(hu: np.ndarray) -> tuple[float, float]:
    """Mean and standard deviation, by median and quartiles so that lesions and vessels do not sway them."""
    low, level, high = np.quantile(hu, [0.25, 0.5, 0.75]).tolist()
    return level, (high - low) / 1.35


def windowed(hu: np.ndarray) -> np.ndarray:
    """The abdominal window, from 0 to 1."""
    low, high = ABDOMEN_HU
    return (np.clip(hu, low, high).astype(np.float32, copy=False) - low) / (high - low)
