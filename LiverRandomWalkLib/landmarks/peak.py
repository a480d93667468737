"""The liver's level, from a histogram."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..core.errors import NoLiverError
from ..imaging.filters import smooth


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
