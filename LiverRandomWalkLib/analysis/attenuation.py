"""The attenuation of parenchyma and spleen, and what it says of fat."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np

from ..core.patch import Patch
from ..core.segmentation import joined
from ..core.volume import Volume
from ..imaging.hounsfield import UNENHANCED_HU
from ..imaging.morphology import dilate, erode

#: Unenhanced parenchyma under the first has at least moderate fat; under the second, 30 % fat or more on biopsy.
_FAT_HU = (40.0, 48.0)
_SAMPLE_MM = 2.5


def tissue_hu(scan: Volume, organ: Patch, left_out: Iterable[Patch] = ()) -> float | None:
    """The mean of an organ without its rim, these masks and their rims, and the tenth at each extreme."""
    sample = organ.grid.sample(_SAMPLE_MM)
    inside = erode(np.pad(organ.voxels[sample], 1))[1:-1, 1:-1, 1:-1]
    inside &= ~dilate(joined(Patch.zeros(organ.grid, organ.box), *left_out).view(organ.box)[sample])
    values = np.sort(scan.voxels[organ.box][sample][inside])
    return float(values[len(values) // 10 : len(values) - len(values) // 10].mean()) if len(values) else None


def fat_grade(parenchyma_hu: float | None, spleen_hu: float | None, aorta_hu: float | None) -> str | None:
    """None unless the scan itself shows that it is unenhanced."""
    if parenchyma_hu is None or aorta_hu is None or max(aorta_hu, spleen_hu or 0) > UNENHANCED_HU:
        return None
    if parenchyma_hu < _FAT_HU[0]:
        return "at least moderate"
    return "likely" if parenchyma_hu <= _FAT_HU[1] else "no sign of moderate fat"
