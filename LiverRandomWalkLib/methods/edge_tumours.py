"""Tumours at the liver's edge, which neither paper's method encloses."""

from __future__ import annotations

import itertools
from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from ..core.grid import Box
from ..core.patch import Patch, grown
from ..core.volume import Volume
from ..imaging.filters import smooth
from ..imaging.hounsfield import ABDOMEN_HU
from ..imaging.morphology import components, dilate
from ..imaging.resample import repeated, resample
from ..landmarks.overview import Landmarks

_REACH_MM = 45.0
#: Every other pixel of each slice is enough.
_STEPS = (1, 2, 2)
#: A tumour is darker than the liver, and has a thick core. Two limits are tried for each, since a tumour that merges
#: with muscle or bowel at one stands apart at another.
_DARKER_HU, _CORES_MM = (22.0, 40.0), (4.0, 6.0)
_FAT_HU, _SMALLEST_CORE_ML = -5.0, 0.5
#: Liver must line this share of all its surface, and more of what does not face the ribs or the lung.
_LEAST_SHARE, _FREE_SHARE = 0.2, 0.28
#: What is as dark as fluid may be the gallbladder, so liver must line most of it.
_FLUID_HU, _FLUID_SHARE = 27.0, 0.7
_AT_RIBS_MM = 10.0


def with_edge_tumours(liver: Patch, body: Patch, level_hu: float, landmarks: Landmarks) -> Patch:
    """The liver with the thick, dark lumps of soft tissue that are set into it. `body` is the scan, on its grid."""
    reach = grown(liver.trimmed().box, _REACH_MM / liver.grid.spacing_mm, liver.grid.shape)
    image = body.within(reach)
    liver = liver.on(image.box)
    halved = liver.volume.thinned(_STEPS)
    inside, grid = halved.voxels, halved.grid
    depth_mm, lung = (
        resample(Volume(own, landmarks.grid), grid).voxels for own in (landmarks.cage_depth_mm, landmarks.right_lung)
    )
    hu = image.like(smooth(image.voxels.clip(*ABDOMEN_HU), 2.5 / image.grid.spacing_mm)).volume.thinned(_STEPS).voxels
    soft, free = (hu > _FAT_HU) & ~inside & (depth_mm > -3), ~inside & (depth_mm > _AT_RIBS_MM) & ~dilate(lung > 0.5, 3)
    tumours = np.zeros_like(inside)
    for darker_hu, core_mm in itertools.product(_DARKER_HU, _CORES_MM):
        for box, core, lump in _lumps(Volume(soft & (hu < level_hu - darker_hu), grid), core_mm):
            shell = dilate(lump, 2) & ~dilate(lump)
            lined, unlined = np.count_nonzero(shell & inside[box]), np.count_nonzero(shell & free[box])
            needed = _FREE_SHARE if np.median(hu[box][core]) > _FLUID_HU else _FLUID_SHARE
            if lined > needed * (lined + unlined) and lined > _LEAST_SHARE * np.count_nonzero(shell):
                tumours[box] |= lump | (dilate(lump, 2) & dilate(inside[box], 2) & (hu[box] > _FAT_HU))
    return liver.like(liver.voxels | repeated(tumours, _STEPS, liver.voxels.shape))


def _lumps(dark: Volume, core_mm: float) -> Iterator[tuple[Box, np.ndarray, np.ndarray]]:
    """Each piece that a Gaussian of this width fits into: a box, its core there, and the core grown back."""
    numbers, sizes = components(smooth(dark.voxels, core_mm / dark.grid.spacing_mm) > 0.97)
    steps = round(2.3 * core_mm / dark.grid.spacing_mm.min())
    for number, box in enumerate(ndimage.find_objects(numbers), 1):
        if sizes[number] * dark.grid.voxel_ml >= _SMALLEST_CORE_ML:
            box = grown(box, steps + 4, numbers.shape)
            lump = core = numbers[box] == number
            for _ in range(steps):
                lump = dilate(lump) & dark.voxels[box]
            yield box, core, lump
