"""The net that is shown a stroke, and says which tissue around it belongs to its brush."""

from __future__ import annotations

import numpy as np
from scipy import ndimage

from ..networks import unet
from ..networks.description import NetDescription

#: What a stroke is on. Spleen, vena cava and a user's own structures are all `OTHER`.
ON_LIVER, ON_LESION, ON_OTHER = range(3)
#: The net cannot tell a logit or a distance beyond these.
SURE_LOGIT, _FAR_MM = 6.0, 70.0
_CONTRAST_SCALE_HU = 45.0


def distance_mm(stroke: np.ndarray, spacing_mm: float) -> np.ndarray:
    return (spacing_mm * ndimage.distance_transform_edt(~stroke)).astype(np.float32)


def stroke_inputs(
    hu: np.ndarray, logit: np.ndarray, away_mm: np.ndarray, subject: int, removes: bool, description: NetDescription
) -> list[np.ndarray]:
    """`logit` is the automatic result for the structure or, around a lesion, for the liver."""
    own_hu = np.median(hu[away_mm <= description.spacing_mm])
    images = [
        unet.scaled(hu, description),
        2 * np.tanh((hu - own_hu) / _CONTRAST_SCALE_HU),
        np.clip(logit, -SURE_LOGIT, SURE_LOGIT) * (2 / SURE_LOGIT),
        4 - 6 * np.sqrt(np.minimum(away_mm / _FAR_MM, 1)),
    ]
    flags = (removes, subject == ON_LESION, subject == ON_OTHER)
    return [*images, *(np.broadcast_to(np.float32(flag), hu.shape) for flag in flags)]
