"""Seeds from the liver's peak in the histogram (Zheng et al. 2016, section 2.2)."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from ..core.errors import NoLiverError
from ..core.labels import Seed
from ..preprocess.morphology import erode, largest
from ..preprocess.smooth import smooth


@dataclass(frozen=True)
class HistogramParams:
    below_hu: float = 39.0  # s1
    above_hu: float = 26.0  # s2
    #: Beyond s2 by this much is background too; eq. 13 would leave bone and kidney without seeds.
    far_above_hu: float = 40.0
    #: In-plane erosions, in pixels.
    liver_erosion: int = 3
    background_erosion: int = 1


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


def histogram_seeds(hu: np.ndarray, peak_hu: float, params: HistogramParams = HistogramParams()) -> np.ndarray:
    """Eq. 13, eroded. The liver's seeds are the largest 3D component."""
    low, high = peak_hu - params.below_hu, peak_hu + params.above_hu
    liver = largest(erode(erode((hu > low) & (hu < high), params.liver_erosion, (1, 2)), 1, (0,)))
    if not liver.any():
        raise NoLiverError("No liver found: no large region has the intensity of the histogram's peak.")
    background = erode((hu < low) | (hu > high + params.far_above_hu), params.background_erosion, (1, 2))
    return np.select([liver, background], [Seed.LIVER, Seed.BACKGROUND]).astype(np.uint8)
