"""Slices with outlines, as radiologists view them: the patient's right on the left."""

from __future__ import annotations

import numpy as np
from PIL import Image

from ..core.grid import Grid
from ..core.patch import Patch
from ..core.segmentation import Segmentation
from ..core.structures import LIVER, SEGMENTS
from ..core.volume import Volume
from ..imaging.hounsfield import windowed, working_copy
from ..imaging.morphology import erode
from ..imaging.resample import nearest

_LIVER_COLOUR = (255, 110, 60)
_REFERENCE_COLOUR = (80, 170, 255)
_FIELD_MM = (300.0, 380.0)  # height and width of a picture


def view(
    scan: Volume, outlines: list[tuple[Patch, tuple[int, ...]]], axis: int, centre: np.ndarray, width: int
) -> Image.Image:
    """The axial (0), coronal (1) or sagittal (2) slice through `centre`."""
    mm = _FIELD_MM[1] / width
    shape = np.insert(np.rint(np.array(_FIELD_MM) / mm).astype(int), axis, 1)
    grid = Grid.upright(shape, [mm] * 3, centre - (shape[::-1] - 1) * mm / 2)

    def plane(volume: Volume) -> np.ndarray:
        return volume.voxels.squeeze(axis)[:: -1 if axis else 1]

    picture = np.repeat((255 * windowed(plane(working_copy(scan, grid)))).astype(np.uint8)[..., None], 3, axis=2)
    for mask, colour in outlines:
        inside = plane(nearest(mask.volume, grid))
        picture[inside & ~erode(inside, max(1, width // 280))] = colour
    return Image.fromarray(picture)


def contact_sheet(
    scan: Volume, masks: Segmentation, width: int = 380, axial: int = 4, columns: int = 3, truth: Patch | None = None
) -> Image.Image:
    """Axial slices from the top of the liver down, then a coronal and a sagittal one."""
    outlines: list[tuple[Patch, tuple[int, ...]]] = [] if truth is None else [(truth, _REFERENCE_COLOUR)]
    in_order = sorted(masks.items(), key=lambda entry: entry[0] not in SEGMENTS)  # the others are drawn over those
    outlines += [(mask, _LIVER_COLOUR if structure == LIVER else structure.colour) for structure, mask in in_order]
    middle, corners = scan.grid.corners().mean(axis=0), masks[LIVER].volume.grid.corners()
    low, high = corners.min(axis=0), corners.max(axis=0)
    x, y, z = (low + high) / 2
    heights = high[2] - (np.arange(axial) + 0.6) / (axial + 0.4) * (high[2] - low[2])
    places = [(0, [middle[0], middle[1], height]) for height in heights]
    places += [(1, [middle[0], y, z]), (2, [(low[0] + 2 * x) / 3, middle[1], z])]
    views = [view(scan, outlines, axis, np.array(centre), width) for axis, centre in places]
    height = views[0].height
    sheet = Image.new("RGB", (columns * width, -(-len(views) // columns) * height))
    for number, picture in enumerate(views):
        sheet.paste(picture, (number % columns * width, number // columns * height))
    return sheet
