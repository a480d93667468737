"""Windows on Hounsfield units, and the logistic function."""

from __future__ import annotations

import numpy as np

from ..core.grid import Grid
from ..core.volume import Volume
from .resample import resample

#: Air, padding, dense bone and metal are limited to this range before any averaging.
CLAMP_HU = (-250.0, 400.0)
#: Level 40, width 400.
ABDOMEN_HU = (-160.0, 240.0)


def working_copy(scan: Volume, grid: Grid) -> Volume:
    """The scan on a working grid, clamped, with air beyond its edges."""
    return resample(scan, grid, CLAMP_HU, outside=CLAMP_HU[0])


def windowed(hu: np.ndarray) -> np.ndarray:
    """The abdominal window, from 0 to 1."""
    low, high = ABDOMEN_HU
    return (np.clip(hu, low, high).astype(np.float32, copy=False) - low) / (high - low)


def sigmoid(logit: np.ndarray) -> np.ndarray:
    return 0.5 + 0.5 * np.tanh(0.5 * logit)
