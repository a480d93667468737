"""What each voxel may be a seed of, from the dome, the rib cage and the liver's level under the lung."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ...core.errors import NoLiverError
from ...core.volume import Volume
from ...imaging.filters import median3, smooth
from ...imaging.hounsfield import ABDOMEN_HU, level_and_spread
from ...imaging.morphology import components, dilate, erode
from ...imaging.resample import nearest, repeated, resample
from ...landmarks.overview import Landmarks
from ...landmarks.peak import liver_peak_hu

NOT_UNDER_THE_LUNG = "No liver found below the right lung. Check that the scan covers it, or try the method 'fused'."
#: The liver's level is measured this far below the dome, and its anchors are sought this far.
_LEVEL_DEPTH_MM, _ANCHOR_DEPTH_MM = 120.0, 100.0
#: In spreads from that level: liver seeds lie within the first, and background seeds beyond the second.
_LIKE, _UNLIKE = 2.0, 3.0
#: Enhancement is uneven, so the spread is widened by this share of what lies above an unenhanced liver.
_LEAST_SPREAD_HU, _UNEVENNESS, _UNENHANCED_HU = 4.0, 0.07, 60.0
#: A bright liver's level may drift from lobe to lobe: by this share of what lies above the first figure, and over
#: about this distance. In a darker liver, to follow the drift would lead into its neighbours.
_BRIGHT_HU, _MOST_DRIFT, _DRIFT_MM, _DRIFT_ROUNDS = 95.0, 0.5, 16.0, 5
_NEAR_PEAK_HU = 20.0
#: What is brighter than the level by this much, amid liver, is a vessel and is cut down to it.
_VESSEL_HU = 15.0
#: Differences are limited to this before smoothing, or fat and lung would darken the liver's rim.
_MOST_DIFFERENCE_HU = 50.0
_BEYOND_RIBS_MM, _ABOVE_DOME_MM, _MUSCLE_HU = 6.0, 15.0, 85.0
#: The heart lies no further to the right of the body's axis than this.
_HEART_MM = 30.0


@dataclass(frozen=True, eq=False)
class Tissue:
    """Arrays on one upright grid."""

    hu: Volume  # denoised, levelled, and without the liver's vessels
    level_hu: float
    like: np.ndarray  # may be a seed of liver
    unlike: np.ndarray  # is a seed of background, unless liver encloses it
    anchors: np.ndarray  # thick, liver-like and under the lung: liver, whatever the slice before held
    axis: np.ndarray  # row and column of the body's long axis

    @classmethod
    def of(cls, scan: Volume, landmarks: Landmarks) -> Tissue:
        grid, spacing_mm = scan.grid, scan.grid.spacing_mm
        hu = median3(np.clip(scan.voxels, *ABDOMEN_HU))
        top, template = _dome_and_template(landmarks, scan)
        below = slice(max(top - round(_LEVEL_DEPTH_MM / spacing_mm[0]), 0), top + 1)
        coarse = smooth(hu[below], (0.5, 0.8, 0.8))[:, ::2, ::2]
        peak_hu = liver_peak_hu(coarse, template[::2, ::2], spacing_mm * [1, 2, 2])
        if peak_hu > _BRIGHT_HU:
            hu -= _drift_hu(hu, peak_hu, top, template, spacing_mm)
        amid_liver = smooth(np.abs(hu - peak_hu) < _NEAR_PEAK_HU, 5 / spacing_mm) > 0.5
        np.minimum(hu, peak_hu + _VESSEL_HU, out=hu, where=amid_liver)

        even = smooth(hu.clip(peak_hu - _MOST_DIFFERENCE_HU, peak_hu + _MOST_DIFFERENCE_HU), 1.2 / spacing_mm)
        level_hu, spread_hu = _level_and_spread(even[below], peak_hu, template, spacing_mm)
        deviation = np.abs(even - level_hu) / spread_hu
        thick = smooth(deviation < _LIKE, 5 / spacing_mm) > 0.95

        depth_mm = resample(Volume(landmarks.cage_depth_mm, landmarks.grid), grid).voxels
        axis = grid.indices(landmarks.grid.points(np.array([[0, *landmarks.centre]])))[0, 1:]
        # No muscle is as thick as the liver, or as bright as an enhanced one. The curve is wrong where it cuts those.
        no_muscle = thick | (smooth((deviation < _LIKE) & (even > _MUSCLE_HU), 2.5 / spacing_mm) > 0.9)
        barred = (depth_mm < -_BEYOND_RIBS_MM) & (smooth(no_muscle, 4 / spacing_mm) < 0.03)
        if landmarks.dome is not None:
            heart = ~dilate(template, 5) & (np.arange(grid.shape[2]) > axis[1] - _HEART_MM / spacing_mm[2])
            barred[top + round(_ABOVE_DOME_MM / spacing_mm[0]) :] |= heart
        like, unlike = erode(deviation < _LIKE, 1, (1, 2)) & ~barred, erode(deviation > _UNLIKE, 1, (1, 2)) | barred
        anchors = _anchors(thick, top, template, spacing_mm)
        return cls(Volume(hu, grid), level_hu, like, unlike, anchors, axis)


def _dome_and_template(landmarks: Landmarks, scan: Volume) -> tuple[int, np.ndarray]:
    """The dome's slice and the lung's template. Without a lung: the top slice, and the right of the rib cage."""
    if landmarks.dome is None:
        right = np.arange(landmarks.grid.shape[2]) < landmarks.centre[1] - 10
        top, footprint = landmarks.grid.shape[0] - 1, (landmarks.cage_depth_mm[-1] > 10) & right
    else:
        top, footprint = landmarks.dome.index[0], landmarks.dome.footprint
    k = round(scan.grid.indices(landmarks.grid.points(np.array([[top, 0, 0]])))[0, 0])
    k = min(max(k, 0), scan.grid.shape[0] - 1)
    one_slice = scan.grid.crop((slice(k, k + 1), slice(None), slice(None)))
    return k, nearest(Volume(np.broadcast_to(footprint, landmarks.grid.shape), landmarks.grid), one_slice).voxels[0]


def _level_and_spread(
    hu: np.ndarray, peak_hu: float, template: np.ndarray, spacing_mm: np.ndarray
) -> tuple[float, float]:
    """Those of the parenchyma under the template."""
    parenchyma = (smooth(np.abs(hu - peak_hu) < _MOST_DIFFERENCE_HU / 2, 4 / spacing_mm) > 0.9) & template
    if not parenchyma.any():
        raise NoLiverError(NOT_UNDER_THE_LUNG)
    level_hu, spread_hu = level_and_spread(hu[parenchyma])
    spread_hu = max(spread_hu, _LEAST_SPREAD_HU) + _UNEVENNESS * max(peak_hu - _UNENHANCED_HU, 0)
    return level_hu, min(spread_hu, _MOST_DIFFERENCE_HU / (_UNLIKE + 1))  # or nothing could be unlike


def _drift_hu(hu: np.ndarray, peak_hu: float, top: int, template: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """How far the liver's level lies above the peak at each place, followed outwards from under the lung."""
    above_hu, sparse_mm = smooth(hu - peak_hu, (0, 1.5, 1.5))[::2, ::4, ::4], spacing_mm * [2, 4, 4]
    drift_hu, most_hu = np.zeros_like(above_hu), _MOST_DRIFT * (peak_hu - _BRIGHT_HU)
    for _ in range(_DRIFT_ROUNDS):
        like = np.abs(above_hu - drift_hu) < _NEAR_PEAK_HU + most_hu / 4
        liver = like & dilate(_anchors(smooth(like, 4 / sparse_mm) > 0.75, top // 2, template[::4, ::4], sparse_mm))
        total_hu, weight = (smooth(image, _DRIFT_MM / sparse_mm) for image in (above_hu * liver, liver))
        drift_hu = np.clip(total_hu / (weight + 0.003), -most_hu, most_hu)
    return smooth(repeated(drift_hu, (2, 4, 4), hu.shape), (1, 2, 2))


def _anchors(thick: np.ndarray, top: int, template: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The piece with the most under the template, and others that lie mostly there, as tumours may part them."""
    below = slice(max(top - round(_ANCHOR_DEPTH_MM / spacing_mm[0]), 0), top + 1)
    numbers, sizes = components(thick)
    under = np.bincount(numbers[below][thick[below] & template], minlength=len(sizes))
    if not under.any():
        raise NoLiverError(NOT_UNDER_THE_LUNG)
    is_anchor = (under == under.max()) | ((under > sizes / 2) & (under > 0.02 * under.max()))
    anchors = np.zeros_like(thick)
    anchors[below] = is_anchor[numbers[below]]
    return anchors
