"""The body's outline from its edges (Moghbel et al., "Background removal and filtering")."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk

from ..preprocess.morphology import dilate, erode
from .body import body_mask

_WEAK_EDGE, _STRONG_EDGE = 5.0, 12.0  # HU a pixel; skin against clipped air is a step of only 60 HU


def canny_body(hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The largest region that Canny edges enclose in each slice.

    Slices are framed with air, so a body that leaves the field of view still has a closed outline.
    """
    framed = np.pad(hu, [(0, 0), (4, 4), (4, 4)], constant_values=min(float(hu.min()), -250))
    edges = np.array(
        [
            sitk.GetArrayFromImage(
                sitk.CannyEdgeDetection(sitk.GetImageFromArray(plane), _WEAK_EDGE, _STRONG_EDGE, [1.0] * 2)
            )
            > 0
            for plane in framed
        ]
    )
    return erode(body_mask(dilate(edges, 2, (1, 2)), spacing_mm), 3, (1, 2))[:, 4:-4, 4:-4]
