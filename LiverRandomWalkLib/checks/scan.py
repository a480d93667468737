"""Checks of the scan around the liver."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ..core.border import Points, as_points
from ..core.errors import InputError
from ..core.grid import THICK_SLICES_MM
from ..core.patch import Patch, grown
from ..core.result import Finding
from ..core.volume import Volume
from ..imaging.morphology import dilate
from ..landmarks.overview import Landmarks

_SIDES = (("right", "left"), ("front", "back"), ("bottom", "top"))
#: A liver that meets the edge of the scan over less than this has lost under about a millilitre.
_CUT_MM2 = 250.0
#: The same for the rim of the field of view, which is measured more roughly.
_RIM_MM2 = 1500.0
#: The outline may stop this far short of blank planes that pad a scan, or run this far into them.
_PADDING_REACH_MM = 4.0
_CUBE_MM = 15.0
_AIR_HU = -500.0
_WIDEST_GAP_MM = 30.0


def cut_offs(scan: Volume, liver: Patch) -> Iterator[Finding]:
    """Where the liver meets the scan's edge, or the blank planes that pad it."""
    for axis, span in enumerate(liver.box):
        planes = np.moveaxis(scan.voxels, axis, 0)
        reach = max(2, round(_PADDING_REACH_MM / scan.grid.spacing_mm[axis]))
        for end, outwards in ((span.start, -1), (span.stop - 1, 1)):
            near = [end + outwards * step for step in range(-reach, reach + 1)]
            is_scanned = [0 <= index < len(planes) and not _is_blank(planes[index]) for index in near]
            if all(is_scanned[reach:]) or not any(is_scanned):
                continue
            last = int(np.flatnonzero(is_scanned)[-1])
            is_padded = 0 <= near[last] + outwards < len(planes)
            index = near[max(last - reach + 1, 0) if is_padded else last]
            face = liver.on((*liver.box[:axis], slice(index, index + 1), *liver.box[axis + 1 :]))
            if 1000 * face.volume_ml / scan.grid.spacing_mm[axis] > _CUT_MM2:
                direction = outwards * scan.grid.affine[:3, axis]
                patient_axis = int(np.abs(direction).argmax())
                yield _cut_off(f"at the {_SIDES[patient_axis][int(direction[patient_axis] > 0)]} of the scan", face)


def meets_the_edge(scan: Volume, organ: Patch) -> bool:
    """For an organ whose outline may stop a little short of where the scan cuts it."""
    steps = np.rint(_PADDING_REACH_MM / scan.grid.spacing_mm).astype(int)
    wider = organ.on(grown(organ.box, steps, scan.grid.shape))
    for axis, count in enumerate(steps):
        wider = wider.like(dilate(wider.voxels, count, [axis]))
    return any(cut_offs(scan, wider))


def outside_the_view(liver: Patch, landmarks: Landmarks) -> Iterator[Finding]:
    """A liver with no body wall beside it has met the rim of the round field of view."""
    bare = liver.like(liver.voxels & dilate(~landmarks.body, 2, (1, 2))[liver.box])
    if 1000 * bare.volume_ml / landmarks.grid.spacing_mm[2] >= _RIM_MM2:
        back, left = landmarks.grid.indices(np.array([bare.middle()]))[0, 1:] - landmarks.centre
        side = _SIDES[0][int(left > 0)] if abs(left) > abs(back) else _SIDES[1][int(back > 0)]
        yield _cut_off(f"by the field of view at the {side}", bare)


def missing_slices(scan: Volume, liver: Patch) -> Iterator[Finding]:
    """Gaps and blank slices in or beside the liver. Raises `InputError` if too much is missing to bridge."""
    grid, slices = scan.grid, liver.box[0]

    def point_in(index: float) -> tuple[float, ...]:
        across = [(span.start + span.stop) / 2 for span in liver.box[1:]]
        return tuple(grid.points(np.array([[index, *across]]))[0].round(1).tolist())

    steps_mm = np.diff(grid.coordinates(0)) * grid.spacing_mm[0]
    for k in range(max(slices.start - 2, 0), min(slices.stop + 1, len(steps_mm))):
        if steps_mm[k] <= min(1.5 * steps_mm.min(), _WIDEST_GAP_MM):
            continue
        sides = steps_mm[max(k - 5, 0) : k], steps_mm[k + 1 : k + 6], steps_mm.min(keepdims=True)
        gap = f"Slices are missing: a gap of {steps_mm[k]:.1f} mm at z = {point_in(k + 0.5)[2]:.0f} mm"
        if steps_mm[k] > _WIDEST_GAP_MM:
            raise InputError(f"{gap} is too wide to bridge. Copy the whole series again.")
        if steps_mm[k] > 1.5 * max(np.median(side) for side in sides if len(side)):
            yield Finding(f"{gap} was bridged. Check the outline there.", point_in(k + 0.5))
    reach = 2 + round(10 / grid.spacing_mm[0])
    near = range(max(slices.start - reach, 0), min(slices.stop + reach, grid.shape[0]))
    blank = [k for k in near if scan.voxels[k, ::8, ::8].min() == scan.voxels[k, ::8, ::8].max()]
    if blank:
        text = f"{len(blank)} slice(s) in or beside the liver are blank; the file may be incomplete."
        yield Finding(text, point_in(blank[0]))


def thick_slices(scan: Volume) -> Iterator[Finding]:
    mm = scan.grid.spacing_mm.max()
    if mm > THICK_SLICES_MM:
        yield Finding(
            f"The slices are {mm:.0f} mm apart, so the outline is coarse and small lesions are lost. Use thinner ones."
        )


def _is_blank(plane: np.ndarray) -> bool:
    sample = plane[::4, ::4]
    return bool(sample.max() == sample.min() or sample.max() < _AIR_HU)


def _cut_off(where: str, place: Patch) -> Finding:
    return Finding(
        f"The liver is cut off {where}, so its volume is a lower bound.", place.middle(), extent=_spread(place)
    )


def _spread(mask: Patch) -> Points:
    """One point of the mask in each cube that it reaches."""
    points = mask.points()
    return as_points(points[np.unique(points // _CUBE_MM, axis=0, return_index=True)[1]], 2)
