"""What size of image is accepted, judged from its header before any voxel is read."""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid

#: About three times a whole-body scan of 512 x 512 x 2000.
MAX_VOXELS = 1_500_000_000
MAX_SIDE_VOXELS = 10_000
#: Across the patient, front to back, and head to foot.
MAX_EXTENT_MM = (1200.0, 1200.0, 3000.0)


def check_shape(shape: Sequence[int]) -> None:
    size = " x ".join(str(n) for n in reversed(shape))
    if len(shape) < 3 or min(shape[-3:]) < 2:
        raise InputError(f"The image is {size}: a single slice, not a volume. Give the whole series.")
    frames = math.prod(int(n) for n in shape[:-3])
    if frames != 1:
        raise InputError(f"The image holds {frames} frames ({size}). Save the frame that you want as a 3D file.")
    if math.prod(int(n) for n in shape) > MAX_VOXELS or max(shape) > MAX_SIDE_VOXELS:
        raise InputError(
            f"The image is {size}, over the limit of {MAX_VOXELS:,} voxels and {MAX_SIDE_VOXELS:,} a side. "
            "Crop it to the abdomen."
        )


def check_grid(grid: Grid) -> None:
    check_shape(grid.shape)
    if not np.isfinite(grid.affine).all() or not grid.voxel_ml * 1000 > 0.2 * grid.spacing_mm.prod():
        raise InputError("The header gives no usable voxel size or directions. Export the scan again.")
    extent = np.ptp(grid.corners(), axis=0)
    if (extent > MAX_EXTENT_MM).any():
        raise InputError(
            f"The image spans {' x '.join(f'{mm:.0f}' for mm in extent)} mm, over the limit of "
            f"{' x '.join(f'{mm:.0f}' for mm in MAX_EXTENT_MM)} mm. Check the voxel spacing and its unit."
        )


def check_same_geometry(first: Grid, second: Grid) -> None:
    """Refuse two images of one array size whose voxel sizes differ: one has lost its geometry, or its unit."""
    has_same_voxels = np.allclose(np.sort(first.spacing_mm), np.sort(second.spacing_mm), rtol=0.02)
    if sorted(first.shape) == sorted(second.shape) and not has_same_voxels:
        raise InputError(
            f"The two images have the same number of voxels, but one's geometry is lost or wrong: voxels of "
            f"{first.spacing_text} mm against {second.spacing_text} mm. Copy the scan's geometry to the mask."
        )
