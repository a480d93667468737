"""The first half of `fused`: anatomy and the context net at 3 mm, then a fine crop around the liver."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from ..anatomy.landmarks import find_landmarks
from ..core.errors import NoLiverError
from ..core.grid import Box, Grid
from ..core.landmarks import Landmarks
from ..core.progress import Progress, part, silent
from ..core.volume import Volume
from ..features.context import Context
from ..learning import net
from ..preprocess.intensity import working_copy
from ..preprocess.morphology import bounds, components, dilate, erode
from ..preprocess.resample import resample

FINE_SPACING_MM = (1.5, 1.5, 1.5)
_MARGIN_MM = 12.0
_MIN_LIVER_ML = 30.0
_SURE_LOGIT = 8.0
#: The trees look again wherever the net is less sure than this.
_BAND_LOGIT = 4.5


@dataclass(frozen=True, eq=False)
class Survey:
    lattice: Grid
    box: Box
    context: Context
    landmarks: Landmarks
    logits: np.ndarray  # all of the net's outputs, on `grid`
    liver: np.ndarray  # the part of its mask that was taken as the liver
    grid: Grid

    def surface_band(self) -> np.ndarray:
        """Flat indices of the fine voxels that may lie on either side of the surface."""
        logit = self.context.liver_logit
        inside = logit > 0
        return np.flatnonzero((np.abs(logit) < _BAND_LOGIT) | (dilate(inside) & ~erode(inside)))

    def lesion_band(self) -> np.ndarray:
        """Flat indices of the fine voxels that may be lesion."""
        return np.flatnonzero((self.context.lesion_logit > -_BAND_LOGIT) & (self.context.liver_logit > -2))


def coarse_liver(
    scan: Volume, weights: Mapping[str, np.ndarray], progress: Progress = silent
) -> tuple[Landmarks, Volume, np.ndarray, np.ndarray, np.ndarray]:
    """The landmarks, the body at 3 mm and, on it, the net's logits, the liver's neighbourhood and the liver."""
    progress("Finding body, dome and ribs", 0)
    landmarks = find_landmarks(scan)  # their grid has the net's spacing
    coarse = Volume(landmarks.hu, landmarks.grid).crop(landmarks.grid.box_around(landmarks.body_corners()))
    logits = net.run(weights, coarse.voxels, part(progress, 0.15, 0.9))
    region = _main_region(logits[net.LIVER])
    liver = region & (logits[net.LIVER] > 0)
    if coarse.grid.volume_ml(liver) < _MIN_LIVER_ML:
        raise NoLiverError("No liver found. Check that the scan covers the upper abdomen.")
    return landmarks, coarse, logits, region, liver


def survey(scan: Volume, weights: Mapping[str, np.ndarray], progress: Progress = silent) -> Survey:
    landmarks, coarse, logits, region, liver = coarse_liver(scan, weights, progress)
    lattice = scan.grid.covering(FINE_SPACING_MM)
    box = lattice.box_around(coarse.grid.crop(bounds(liver)).corners(0.5 + _MARGIN_MM / net.SPACING_MM[0]))
    fine = working_copy(scan, lattice.crop(box))
    own_logit = np.where(dilate(region, 3), logits[net.LIVER], np.minimum(logits[net.LIVER], -_BAND_LOGIT - 1))
    liver_logit, lesion_logit = (
        resample(Volume(logit, coarse.grid), fine.grid, (-1.5 * _SURE_LOGIT, 1.5 * _SURE_LOGIT), -_SURE_LOGIT).voxels
        for logit in (own_logit, logits[net.LESION])
    )
    return Survey(lattice, box, Context(fine, liver_logit, lesion_logit), landmarks, logits, liver, coarse.grid)


def _main_region(logit: np.ndarray) -> np.ndarray:
    """The neighbourhood of the part that the net is surest of; a gap of one or two voxels does not split it."""
    found = logit > 0
    labels, sizes = components(dilate(found))
    evidence = np.bincount(labels[found], np.minimum(logit[found], _SURE_LOGIT), len(sizes))
    return (labels == evidence.argmax()) & (labels > 0)
