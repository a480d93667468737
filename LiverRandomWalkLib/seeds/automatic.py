"""Seeds where a classifier is sure."""

from __future__ import annotations

import numpy as np

from ..core.labels import Seed
from ..preprocess.morphology import erode


def sure_seeds(logit: np.ndarray, sure_logit: float) -> np.ndarray:
    """Liver and background seeds beyond this logit, with an unknown band of two voxels or more between."""
    inside = logit > 0
    seeds = (erode(inside) & (logit > sure_logit)).view(np.uint8) * np.uint8(Seed.LIVER)
    seeds += (erode(~inside) & (logit < -sure_logit)).view(np.uint8) * np.uint8(Seed.BACKGROUND)
    return seeds
