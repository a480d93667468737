"""The body's outline from its edges, and contrast enhancement (Moghbel et al., "Background removal and filtering")."""

from __future__ import annotations

import numpy as np
import SimpleITK as sitk
from scipy import ndimage

from ...imaging.morphology import dilate, erode
from ...landmarks.body import body_mask

_WEAK_EDGE, _STRONG_EDGE = 5.0, 12.0  # HU a pixel; skin against clipped air is a step of only 60 HU


def canny_body(hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The largest region that Canny edges enclose in each slice.

    Slices are framed with air, so a body that leaves the field of view still has a closed outline.
    """
    framed = np.pad(hu, [(0, 0), (4, 4), (4, 4)], constant_values=min(float(hu.min()), -250))
    edges = np.zeros(framed.shape, bool)
    for index, plane in enumerate(framed):
        found = sitk.CannyEdgeDetection(sitk.GetImageFromArray(plane), _WEAK_EDGE, _STRONG_EDGE, [1.0, 1.0])
        edges[index] = sitk.GetArrayViewFromImage(found) > 0
    return erode(body_mask(dilate(edges, 2, (1, 2)), spacing_mm), 3, (1, 2))[:, 4:-4, 4:-4]


def hat_enhanced(image: np.ndarray, size: int) -> np.ndarray:
    """The image plus its top-hat, minus its bottom-hat, in each slice."""
    square = (1,) * (image.ndim - 2) + (size, size)
    return image + ndimage.white_tophat(image, square) - ndimage.black_tophat(image, square)
