"""What the training scripts and the benchmarks must agree on."""

from __future__ import annotations

import numpy as np

from LiverRandomWalkLib import Volume
from LiverRandomWalkLib.core.prediction import WORKING_SPACING_MM
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.landmarks.overview import Overview
from LiverRandomWalkLib.structures.organs import walked

#: The unlabelled patients that no net was trained on.
LEFT_OUT = ("hcctace_005", "hcctace_011")


def cava_of(scan: Volume) -> np.ndarray:
    """The vena cava as the product draws it, on the scan's grid."""
    logit = Overview(scan).organs.vena_cava
    if logit is None:
        return np.zeros(scan.grid.shape, bool)
    return resample(walked(scan, logit, scan.grid.covering(WORKING_SPACING_MM)).volume, scan.grid).voxels > 0.5
