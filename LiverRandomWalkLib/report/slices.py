"""Slices with outlines, as radiologists view them: the patient's right on the left."""

from __future__ import annotations

import numpy as np
from PIL import Image

from ..core.grid import Grid
from ..core.labels import Label, is_liver
from ..core.structures import structure_of
from ..core.volume import Volume
from ..preprocess.intensity import windowed, working_copy
from ..preprocess.morphology import bounds, erode
from ..preprocess.resample import nearest

_LIVER_COLOUR = (255, 110, 60)
_REFERENCE_COLOUR = (80, 170, 255)
_FIELD_MM = (300.0, 380.0)  # height and width of a picture


def view(
    scan: Volume, labels: Volume | None, axis: int, centre: np.ndarray, width: int, reference: Volume | None = None
) -> Image.Image:
    """The axial (0), coronal (1) or sagittal (2) slice through `centre`."""
    mm = _FIELD_MM[1] / width
    shape = np.insert(np.rint(np.array(_FIELD_MM) / mm).astype(int), axis, 1)
    grid = Grid.upright(shape, [mm] * 3, centre - (shape[::-1] - 1) * mm / 2)

    def plane(volume: Volume) -> np.ndarray:
        return volume.voxels.squeeze(axis)[:: -1 if axis else 1]

    picture = np.repeat((255 * windowed(plane(working_copy(scan, grid)))).astype(np.uint8)[..., None], 3, axis=2)
    outlines = [] if reference is None else [(plane(nearest(reference, grid)) > 0, _REFERENCE_COLOUR)]
    if labels is not None:
        found = plane(nearest(labels, grid))
        outlines += [(is_liver(found), _LIVER_COLOUR), (found == Label.LESION, structure_of(Label.LESION).colour)]
    for mask, colour in outlines:
        picture[mask & ~erode(mask, max(1, width // 280))] = colour
    return Image.fromarray(picture)


def overview(
    scan: Volume,
    labels: Volume | None,
    width: int = 380,
    axial: int = 4,
    columns: int = 3,
    reference: Volume | None = None,
) -> Image.Image:
    """Axial slices from the top of the liver down, then a coronal and a sagittal one."""
    middle = scan.grid.corners().mean(axis=0)
    corners = scan.grid.corners()
    if labels is not None and labels.voxels.any():
        labels = labels.crop(bounds(labels.voxels))
        corners = labels.grid.corners()
    low, high = corners.min(axis=0), corners.max(axis=0)
    x, y, z = (low + high) / 2
    places = [
        (0, [middle[0], middle[1], high[2] - (k + 0.6) / (axial + 0.4) * (high[2] - low[2])]) for k in range(axial)
    ]
    places += [(1, [middle[0], y, z]), (2, [(low[0] + 2 * x) / 3, middle[1], z])]
    views = [view(scan, labels, axis, np.array(centre), width, reference) for axis, centre in places]
    height = views[0].height
    sheet = Image.new("RGB", (columns * width, -(-len(views) // columns) * height))
    for number, picture in enumerate(views):
        sheet.paste(picture, (number % columns * width, number // columns * height))
    return sheet
