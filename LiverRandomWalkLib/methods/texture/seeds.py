"""Seeds from the liver's peak in the histogram (Zheng et al. 2016, section 2.2)."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ...core.errors import NoLiverError
from ...imaging.filters import smooth
from ...imaging.morphology import dilate, erode, fill_holes, largest
from ...walker.solve import INSIDE, OUTSIDE

_BELOW_HU = 39.0  # s1
_ABOVE_HU = 26.0  # s2
#: Beyond s2 by this much is background too; eq. 13 would leave bone and kidney without seeds.
_FAR_ABOVE_HU = 40.0
#: Each pair is for a liver at these two levels. A bright one has brighter vessels, and fewer neighbours like it.
_LEVELS_HU = (85.0, 120.0)
#: Holes in the thresholded liver that are at most this far above s2 are its vessels.
_VESSEL_HU = (20.0, 150.0)
#: The erosion that parts the liver from its neighbours, as the width of a Gaussian that must fit inside.
_EROSION_MM = (6.0, 4.0)
#: How many pixels the chosen component grows back, within a light erosion.
_REGROWTH = 10


def liver_peak_hu(hu: np.ndarray, region: np.ndarray, spacing_mm: np.ndarray) -> float:
    """The last strong peak among the voxels of `region` that lie deep in even soft tissue."""
    mean = smooth(hu, 6 / spacing_mm)
    unevenness = smooth(np.abs(hu - mean), 6 / spacing_mm) / (np.abs(mean) + 100)
    soft = region & (mean > 10) & (mean < 260)
    if np.count_nonzero(soft) < 100:
        raise NoLiverError("No liver found: the scan shows no soft tissue on the right.")
    even = soft & (unevenness <= np.quantile(unevenness[soft], 0.15))
    counts = ndimage.gaussian_filter1d(np.histogram(hu[even], np.arange(-0.5, 301))[0].astype(float), 4)
    return float(np.flatnonzero((counts == ndimage.maximum_filter1d(counts, 15)) & (counts >= 0.4 * counts.max()))[-1])


def histogram_seeds(hu: np.ndarray, peak_hu: float, spacing_mm: np.ndarray) -> np.ndarray:
    """Eq. 13, eroded. The liver's seeds are the largest 3D component."""
    low, high = peak_hu - _BELOW_HU, peak_hu + _ABOVE_HU
    vessel_hu = np.interp(peak_hu, _LEVELS_HU, _VESSEL_HU)
    erosion_mm = np.interp(peak_hu, _LEVELS_HU, _EROSION_MM)
    like = (hu > low) & (hu < high)
    solid = fill_holes(like, in_plane=True) & (hu > low) & (hu < high + vessel_hu)
    liver = largest(smooth(solid, erosion_mm / spacing_mm) > 0.99)
    if not liver.any():
        raise NoLiverError("No liver found: no large region has the intensity of the histogram's peak.")
    room = smooth(like, 2 / spacing_mm) > 0.97
    for step in range(_REGROWTH):
        liver |= dilate(liver, 1, (0, 1, 2) if step % 2 else (1, 2)) & room
    unlike = erode((hu < low) | (hu > high + _FAR_ABOVE_HU), 1, (1, 2))
    background = unlike & ~fill_holes(dilate(liver, 1, (1, 2)), in_plane=True)
    return np.select([liver, background], [INSIDE, OUTSIDE]).astype(np.uint8)
