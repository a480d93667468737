"""Slices with outlines, as radiologists view them: the patient's right on the left."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..core.grid import Grid
from ..core.patch import Patch
from ..core.result import Lesion
from ..core.segmentation import Segmentation
from ..core.structures import LESIONS, LIVER, SEGMENTS, Structure
from ..core.volume import Volume
from ..imaging.hounsfield import windowed, working_copy
from ..imaging.morphology import erode
from ..imaging.resample import nearest

_LIVER_COLOUR = (255, 110, 60)
_REFERENCE_COLOUR = (80, 170, 255)
_FIELD_MM = (300.0, 380.0)  # height and width of a picture
_CLOSE_UP_WIDTH, _CLOSE_UP_MARGIN_MM = 400, 10.0
_TINT = 0.3


def view(
    scan: Volume, outlines: list[tuple[Patch, tuple[int, ...]]], axis: int, centre: np.ndarray, width: int
) -> Image.Image:
    """The axial (0), coronal (1) or sagittal (2) slice through `centre`, across the whole body."""
    return Slice(scan, axis, centre, _FIELD_MM, width).outlined(outlines)


class Slice:
    """One picture of a scan, of a field of this height and width."""

    def __init__(self, scan: Volume, axis: int, centre: np.ndarray, field_mm: Sequence[float], width: int) -> None:
        mm = field_mm[1] / width
        shape = np.insert(np.rint(np.array(field_mm) / mm).astype(int), axis, 1)
        self.axis, self.grid = axis, Grid.upright(shape, [mm] * 3, centre - (shape[::-1] - 1) * mm / 2)
        self.pixels = np.repeat(255 * windowed(self._plane(working_copy(scan, self.grid)))[..., None], 3, axis=2)

    def inside(self, mask: Patch) -> np.ndarray:
        return self._plane(nearest(mask.volume, self.grid))

    def tint(self, mask: Patch, colour: Sequence[int]) -> None:
        inside = self.inside(mask)
        self.pixels[inside] += _TINT * (colour - self.pixels[inside])

    def outlined(self, outlines: Iterable[tuple[Patch, tuple[int, ...]]]) -> Image.Image:
        for mask, colour in outlines:
            inside = self.inside(mask)
            self.pixels[inside & ~erode(inside, max(1, inside.shape[1] // 280))] = colour
        return Image.fromarray(self.pixels.astype(np.uint8))

    def _plane(self, volume: Volume) -> np.ndarray:
        return volume.voxels.squeeze(self.axis)[:: -1 if self.axis else 1]


def close_ups(
    scan: Volume,
    outlined: Mapping[Structure, Patch],
    tinted: Mapping[Structure, Patch],
    numbered: Mapping[int, Patch],
    lesions: Sequence[Lesion],
    truth: Patch | None,
) -> dict[str, Image.Image]:
    """Slices cropped to the liver, by their captions: some that span it, and one through each of these lesions."""
    corners = outlined[LIVER].volume.grid.corners()
    low, high = corners.min(axis=0), corners.max(axis=0)
    (x, y, z), extent_mm = (low + high) / 2, high - low + 2 * _CLOSE_UP_MARGIN_MM
    heights = np.linspace(high[2], low[2], 7)[1:-1]
    places = {f"Axial, z = {height:.0f} mm": (0, (x, y, height)) for height in heights} | {"Coronal": (1, (x, y, z))}
    places.update({f"Lesion {lesion.number}": (0, (x, y, lesion.point[2])) for lesion in lesions})
    pictures, font = {}, ImageFont.load_default(_CLOSE_UP_WIDTH // 18)
    for caption, (axis, centre) in places.items():
        own = Slice(scan, axis, np.array(centre), (extent_mm[1:].max(), extent_mm[0]), _CLOSE_UP_WIDTH)
        for structure, mask in tinted.items():
            own.tint(mask, structure.colour)
        pictures[caption] = own.outlined(_outlines(outlined, truth))
        for number, mask in numbered.items():
            rows, columns = np.nonzero(own.inside(mask))
            if len(rows):
                place = float(columns.mean()), max(float(rows.min()) - 2, _CLOSE_UP_WIDTH / 18)
                style = {"fill": LESIONS.colour, "stroke_width": 2, "stroke_fill": "black"}
                ImageDraw.Draw(pictures[caption]).text(place, str(number), font=font, anchor="mb", **style)  # type: ignore[arg-type]
    return pictures


def _outlines(masks: Mapping[Structure, Patch], truth: Patch | None) -> list[tuple[Patch, tuple[int, ...]]]:
    outlines: list[tuple[Patch, tuple[int, ...]]] = [] if truth is None else [(truth, _REFERENCE_COLOUR)]
    in_order = sorted(masks.items(), key=lambda entry: entry[0] not in SEGMENTS)  # the others are drawn over those
    return outlines + [(mask, _LIVER_COLOUR if own == LIVER else own.colour) for own, mask in in_order]


def contact_sheet(
    scan: Volume, masks: Segmentation, width: int = 380, axial: int = 4, columns: int = 3, truth: Patch | None = None
) -> Image.Image:
    """Axial slices from the top of the liver down, then a coronal and a sagittal one."""
    outlines = _outlines(masks, truth)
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
