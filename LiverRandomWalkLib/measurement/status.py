"""Reasons to review a result, whichever method made it."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..core.errors import InputError
from ..core.grid import Box, Grid
from ..core.landmarks import Landmarks
from ..core.result import Finding
from ..core.volume import Volume
from ..preprocess.morphology import bounds, dilate
from ..preprocess.resample import nearest

_SIDES = (("right", "left"), ("front", "back"), ("bottom", "top"))


@dataclass(frozen=True)
class StatusParams:
    plausible_ml: tuple[float, float] = (700.0, 3500.0)
    #: A liver that meets the edge of the scan over less than this has lost under about a millilitre.
    cut_mm2: float = 250.0
    padding_reach_mm: float = 4.0
    air_hu: float = -500.0
    widest_gap_mm: float = 30.0
    thick_slices_mm: float = 7.6
    body_width_mm: tuple[float, float] = (200.0, 560.0)


_LIMITS = StatusParams()
SMALLEST_LIVER_ML = _LIMITS.plausible_ml[0]


def middle_of(mask: np.ndarray, grid: Grid) -> tuple[float, ...]:
    """The voxel of the mask that is nearest to its centre, in the patient."""
    points = grid.points(np.argwhere(mask))
    return tuple(points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()].round(2).tolist())


def cut_offs(liver: Volume, box: Box, scan: Volume) -> list[Finding]:
    """Where the liver, which lies on `box` of the scan, meets the scan's edge or the blank planes that pad it."""
    findings, used = [], bounds(liver.voxels)
    for axis in range(3):
        planes, offset = np.moveaxis(scan.voxels, axis, 0), box[axis].start
        reach = max(2, round(_LIMITS.padding_reach_mm / scan.grid.spacing_mm[axis]))
        for end, sign in ((used[axis].start, -1), (used[axis].stop - 1, 1)):
            # The outline may stop short of the padding, or run a little into it.
            near = [offset + end + sign * step for step in range(-reach, reach + 1)]
            is_scanned = [0 <= index < len(planes) and not _is_blank(planes[index]) for index in near]
            if all(is_scanned[reach:]) or not any(is_scanned):
                continue
            last = int(np.flatnonzero(is_scanned)[-1])
            is_padded = 0 <= near[last] + sign < len(planes)
            index = near[max(last - reach + 1, 0) if is_padded else last] - offset
            if not used[axis].start <= index < used[axis].stop:
                continue
            face = liver.crop(tuple(slice(index, index + 1) if other == axis else slice(None) for other in range(3)))
            if 1000 * face.grid.volume_ml(face.voxels) / face.grid.spacing_mm[axis] > _LIMITS.cut_mm2:
                outwards = sign * face.grid.affine[:3, axis]
                nearest_axis = int(np.abs(outwards).argmax())
                side = _SIDES[nearest_axis][int(outwards[nearest_axis] > 0)]
                findings.append(_cut_off(f"at the {side} of the scan", middle_of(face.voxels, face.grid)))
    return findings


def _is_blank(plane: np.ndarray) -> bool:
    """Whether a plane of a scan holds one value, or only air."""
    sample = plane[::4, ::4]
    return bool(sample.max() == sample.min() or sample.max() < _LIMITS.air_hu)


def _cut_off(where: str, point: tuple[float, ...]) -> Finding:
    return Finding(f"The liver is cut off {where}, so its volume is a lower bound.", point)


def outside_the_view(liver: Volume, marks: Landmarks) -> list[Finding]:
    """A liver with no body wall beside it has met the rim of the round field of view."""
    coarse = nearest(liver, marks.grid).voxels
    bare = coarse & dilate(~marks.body, 2, (1, 2))
    if np.count_nonzero(bare) * marks.grid.spacing_mm[:2].prod() < 6 * _LIMITS.cut_mm2:
        return []
    offset = np.argwhere(bare).mean(axis=0)[1:] - marks.centre
    side = _SIDES[0][int(offset[1] > 0)] if abs(offset[1]) > abs(offset[0]) else _SIDES[1][int(offset[0] > 0)]
    return [_cut_off(f"by the field of view at the {side}", middle_of(bare, marks.grid))]


def plausibility(liver_ml: float, cut_off: bool, marks: Landmarks) -> Iterator[Finding]:
    low, high = _LIMITS.plausible_ml
    if liver_ml > high or (liver_ml < low and not cut_off):
        yield Finding(
            f"{liver_ml:.0f} mL is an unusual size for an adult liver ({low:.0f} to {high:.0f}). Check the outline."
        )
    width_mm = marks.body.any(axis=1).sum(axis=1).max() * marks.grid.spacing_mm[2]
    if not cut_off and not _LIMITS.body_width_mm[0] < width_mm < _LIMITS.body_width_mm[1]:
        yield Finding(f"The body is {width_mm:.0f} mm wide, which is unusual in an adult. Check the voxel spacing.")


def dome_check(liver: Volume, marks: Landmarks) -> Iterator[Finding]:
    coarse = nearest(liver, marks.grid)
    top = bounds(coarse.voxels)[0].stop
    if marks.dome is None or top == marks.grid.shape[0]:
        cap = coarse.crop((slice(max(top - 2, 0), top), slice(None), slice(None)))
        yield Finding(
            "No right lung is in view above the liver, so its dome could not be checked. Check the top of the outline.",
            middle_of(cap.voxels, cap.grid) if top else None,
        )


def missing_slices(scan: Volume, box: Box) -> Iterator[Finding]:
    """Gaps and blank slices in or beside the liver. Raises `InputError` if too much is missing to bridge."""
    grid = scan.grid
    across = [(part.start + part.stop) / 2 for part in box[1:]]
    steps_mm = np.diff(grid.coordinates(0)) * grid.spacing_mm[0]
    wide = np.flatnonzero(steps_mm > min(1.5 * steps_mm.min(), _LIMITS.widest_gap_mm))
    for k in wide[(wide >= box[0].start - 2) & (wide <= box[0].stop)]:
        usual_mm = max(
            np.median(side)
            for side in (steps_mm[max(k - 5, 0) : k], steps_mm[k + 1 : k + 6], steps_mm.min(keepdims=True))
            if len(side)
        )
        if steps_mm[k] > 1.5 * usual_mm or steps_mm[k] > _LIMITS.widest_gap_mm:
            point = grid.points(np.array([[k + 0.5, *across]]))[0].round(1)
            gap = f"Slices are missing: a gap of {steps_mm[k]:.1f} mm at z = {point[2]:.0f} mm"
            if steps_mm[k] > _LIMITS.widest_gap_mm:
                raise InputError(f"{gap} is too wide to bridge. Copy the whole series again.")
            yield Finding(f"{gap} was bridged. Check the outline there.", tuple(point.tolist()))
    sample = scan.voxels[:, ::8, ::8]
    blank = sample.min(axis=(1, 2)) == sample.max(axis=(1, 2))
    near = [
        k
        for k in np.flatnonzero(blank)
        if box[0].start - 2 - 10 / grid.spacing_mm[0] <= k <= box[0].stop + 1 + 10 / grid.spacing_mm[0]
    ]
    if near:
        point = grid.points(np.array([[near[0], *across]]))[0].round(1)
        yield Finding(
            f"{len(near)} slice(s) in or beside the liver are blank; the file may be incomplete.", tuple(point.tolist())
        )


def thick_slices(grid: Grid) -> Iterator[Finding]:
    thickest = grid.spacing_mm.max()
    if thickest > _LIMITS.thick_slices_mm:
        yield Finding(
            f"The slices are {thickest:.0f} mm apart, so the volume may be up to a tenth too low. Use a thinner series."
        )
