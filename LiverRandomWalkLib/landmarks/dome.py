"""The right lung, and the dome of the liver beneath it."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.grid import Grid
from ..imaging.morphology import components, dilate, fill_holes

_MIN_LUNG_ML = 25.0
#: Gas that does not reach the top of the scan must be this large to be lung, not bowel.
_MIN_WHOLE_LUNG_ML = 500.0
#: The paper's 10 % between slices, taken as 5 mm apart.
_FALL_PER_MM = 0.02


@dataclass(frozen=True, eq=False)
class Dome:
    index: tuple[int, int, int]  # a voxel in the top of the liver
    footprint: np.ndarray  # the right lung in the slice just above


def right_lung(gas: np.ndarray, midline: float, grid: Grid) -> np.ndarray:
    """The lung among the gas inside the body; empty if none is in view."""
    labels, sizes = components(gas & (np.arange(gas.shape[2]) < midline))
    ml = sizes * grid.voxel_ml
    at_top = np.isin(np.arange(len(ml)), labels[-2:])
    ml[ml < np.where(at_top, _MIN_LUNG_ML, _MIN_WHOLE_LUNG_ML)] = 0
    if not ml.any():
        return np.zeros_like(gas)
    return labels == (ml * np.where(at_top, 4, 1)).argmax()


def find_dome(lung: np.ndarray, grid: Grid) -> Dome | None:
    """The first slice below the lung's widest in which its area falls fast ("Liver Dome Detection").

    The paper's 10 % between two slices depends on their spacing, so it is a rate per millimetre
    here. The dome's point is the middle of the tissue that takes the lung's place.
    """
    area = lung.sum(axis=(1, 2))
    if not area.any():
        return None
    above = len(area) - 1 - int(area[::-1].argmax())
    kept = (1 - _FALL_PER_MM) ** grid.spacing_mm[0]
    while above > 0 and area[above - 1] > kept * area[above]:
        above -= 1
    if above == 0:
        return None
    footprint = fill_holes(lung[above])
    below = max(above - max(1, round(9 / grid.spacing_mm[0])), 0)
    # A dome that rises through the top slice is a hole in the footprint or a bay in its edge.
    steps = round(15 / grid.spacing_mm[1])
    region = ~dilate(~fill_holes(dilate(footprint, steps)), steps) | footprint
    depth = ndimage.distance_transform_edt(region & ~lung[below])
    row, column = np.unravel_index(depth.argmax(), depth.shape)
    return Dome((above - 1, int(row), int(column)), region)
