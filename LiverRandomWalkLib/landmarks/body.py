"""The patient without the table."""

from __future__ import annotations

import numpy as np

from ..core.volume import Volume
from ..imaging.morphology import components, dilate, erode, fill_holes

_AIR_MAX_HU = -210.0
_FAT_MIN_HU = -140.0
_TABLE_MM = 6.0  # sheets, cables and the shell of the table are thinner than twice this
_WEAK_EDGE, _STRONG_EDGE = 5.0, 12.0  # HU a pixel; skin against clipped air is a step of only 60 HU


def air_mask(scan: Volume) -> np.ndarray:
    """Air and lung. In a scan clipped to a soft-tissue window they sit at its lowest value."""
    floor = float(np.quantile(scan.voxels[::2, ::2, ::2], 0.01))
    if floor < _AIR_MAX_HU - 20:
        return scan.voxels < _AIR_MAX_HU
    if floor < _FAT_MIN_HU - 1:
        return scan.voxels < min(floor + 12, _FAT_MIN_HU)
    return scan.voxels < floor + 0.05  # the window cuts into fat too, but noise lifts fat's mean above the floor


def body_mask(tissue: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The largest filled region of each slice, once thin links to the table are opened."""
    steps = max(1, round(_TABLE_MM / spacing_mm[1]))
    solid = dilate(erode(fill_holes(tissue, in_plane=True), steps, (1, 2)), steps, (1, 2))
    labels, sizes = components(solid, in_plane=True)
    size = sizes.astype(np.int32)[labels]
    return solid & (size == size.max(axis=(1, 2), keepdims=True))


def centre_of(body: np.ndarray) -> np.ndarray:
    """Row and column of the body's long axis."""
    shadow = body.sum(axis=0)
    return np.array([np.average(np.arange(len(s)), weights=s + 1e-9) for s in (shadow.sum(axis=1), shadow.sum(axis=0))])


def canny_body(hu: np.ndarray, spacing_mm: np.ndarray) -> np.ndarray:
    """The largest region that Canny edges enclose in each slice (Moghbel et al., "Background removal").

    Slices are framed with air, so a body that leaves the field of view still has a closed outline.
    """
    import SimpleITK as sitk

    framed = np.pad(hu, [(0, 0), (4, 4), (4, 4)], constant_values=min(float(hu.min()), -250))
    edges = np.zeros(framed.shape, bool)
    for index, plane in enumerate(framed):
        found = sitk.CannyEdgeDetection(sitk.GetImageFromArray(plane), _WEAK_EDGE, _STRONG_EDGE, [1.0, 1.0])
        edges[index] = sitk.GetArrayViewFromImage(found) > 0
    return erode(body_mask(dilate(edges, 2, (1, 2)), spacing_mm), 3, (1, 2))[:, 4:-4, 4:-4]
