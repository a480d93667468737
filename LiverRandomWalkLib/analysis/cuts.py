"""Cuts: which part of a liver goes."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from ..core.errors import InputError
from ..core.grid import Grid
from ..core.patch import Patch, grown
from ..core.plan import Plane
from ..core.volume import Volume
from ..imaging.resample import regular, resample
from .distances import Surface

#: The share of a voxel that goes is counted in these steps, so that a plane moves smoothly through thick slices.
WHOLE = 128
#: Two sides whose centres are nearer than this from left to right have no left and right.
_CLEARLY_ASIDE_MM = 15.0
_SIDE_NAMES = (("right", "left"), ("anterior", "posterior"), ("lower", "upper"))
#: Smooth distances are worked out at these spacings and interpolated.
_SHEET_LATTICE_MM, _WEDGE_LATTICE_MM = 4.5, 3.0
#: A wedge's way to the surface is built of balls of at least this radius, this far apart.
_CHANNEL_MM = 4.0


class Cut(Protocol):
    def apply(self, share: Patch) -> None:
        """Raise each voxel's share that goes, from 0 to `WHOLE`, to what this cut takes of it."""


@dataclass(frozen=True)
class MaskCut:
    """A segment or a wedge."""

    mask: Patch

    def apply(self, share: Patch) -> None:
        own = self.mask.within(share.box)
        if own.voxels.size:
            np.maximum(share.view(own.box), own.voxels * np.uint8(WHOLE), out=share.view(own.box))


@dataclass(frozen=True)
class PlaneCut:
    """What lies in front of every plane goes or, with `front_stays`, all the rest."""

    planes: Sequence[Plane]
    front_stays: bool = False

    @classmethod
    def keeping(cls, side: str, planes: Sequence[Plane], names: dict[str, str]) -> PlaneCut:
        """The cut that leaves this side: "front" of every plane, "behind", or one of their `side_names`."""
        if side not in (*names, *names.values()):
            raise InputError("Neither side lies clearly to the left. Keep 'front' or 'behind' instead.")
        return cls(planes, front_stays=side in ("front", names["front"]))

    def apply(self, share: Patch) -> None:
        for slab in share.slabs():
            front = np.minimum.reduce([_front_share(plane, slab) for plane in self.planes])
            np.maximum(slab.voxels, WHOLE - front if self.front_stays else front, out=slab.voxels)


def side_names(planes: Sequence[Plane], liver_points: np.ndarray) -> dict[str, str]:
    """What a surgeon would call the part in "front" of every plane, and the part "behind"."""
    in_front = np.logical_and.reduce([plane.border().depth_mm(liver_points) > 0 for plane in planes])
    if in_front.all() or not in_front.any():
        raise InputError("The planes do not divide the liver. Move them, or flip one so that their fronts overlap.")
    offset_mm = liver_points[in_front].mean(axis=0) - liver_points[~in_front].mean(axis=0)
    axis = 0 if abs(offset_mm[0]) >= _CLEARLY_ASIDE_MM else 1 + int(np.abs(offset_mm[1:]).argmax())
    is_higher = int(offset_mm[axis] > 0)
    return {"front": _SIDE_NAMES[axis][is_higher], "behind": _SIDE_NAMES[axis][1 - is_higher]}


def wedge(lesion: Patch, margin_mm: float, liver: Surface) -> Patch:
    """The lesion with its margin. A deep one is joined to the nearest surface by a channel as wide."""
    own, grid = Surface(lesion), lesion.grid
    centre = own.points.mean(axis=0)
    outwards = liver.points[liver.nearest(centre[None])[1][0]] - centre
    depth_mm = float(np.linalg.norm(outwards))
    steps = np.arange(0, depth_mm, _CHANNEL_MM)[1:] if liver.gap_mm(own) >= margin_mm else np.zeros(0)
    reach_mm = max(margin_mm, _CHANNEL_MM) + grid.spacing_mm.max() + 2 * _WEDGE_LATTICE_MM
    ends = np.vstack([own.points, own.points + outwards] if len(steps) else [own.points])
    corners = np.array(np.meshgrid(*zip(ends.min(axis=0) - reach_mm, ends.max(axis=0) + reach_mm))).reshape(3, -1).T
    mask = Patch.zeros(grid, grid.box_around(corners))
    lattice = regular(mask.volume.grid, _WEDGE_LATTICE_MM)
    points = lattice.all_points()
    is_inside = lesion.values_at(np.rint(grid.indices(points)).astype(int))
    gaps_mm = np.zeros(len(points), np.float32)
    gaps_mm[~is_inside] = np.minimum(own.gaps_mm(points[~is_inside], reach_mm), reach_mm)
    beyond = Volume((gaps_mm - margin_mm).reshape(lattice.shape), lattice)
    channel, swept = (
        Volume(np.minimum(beyond.voxels, gaps_mm.reshape(lattice.shape) - _CHANNEL_MM), lattice),
        beyond.voxels,
    )
    for step_mm in steps:
        affine = lattice.affine.copy()
        affine[:3, 3] -= outwards * step_mm / depth_mm
        shifted = resample(channel, Grid(lattice.shape, affine), outside=reach_mm)
        swept = np.minimum(swept, shifted.voxels)
    for slab in mask.slabs():
        slab.voxels[...] = resample(Volume(swept, lattice), slab.volume.grid).voxels < 0.25
    mask.view(lesion.box)[...] |= lesion.voxels
    return mask


def _front_share(plane: Plane, place: Patch) -> np.ndarray:
    grid, front = place.volume.grid, np.empty(place.voxels.shape, np.uint8)
    rises_mm = plane.unit_normal @ grid.affine[:3, :3]
    thickness_mm = np.hypot(rises_mm[0] * place.grid.widths(0)[place.box[0]], np.linalg.norm(rises_mm[1:]))
    if plane.pins:
        whole = regular(place.grid, _SHEET_LATTICE_MM)
        lattice = whole.crop(grown(whole.box_around(grid.corners(0.5 + _SHEET_LATTICE_MM)), 1, whole.shape))
        depths = plane.border().depth_mm(lattice.all_points())
        heights = iter(resample(Volume(depths.reshape(lattice.shape), lattice), grid).voxels)
    else:
        first = (rises_mm[1] * grid.coordinates(1)[:, None] + rises_mm[2] * grid.coordinates(2)).astype(np.float32)
        offsets_mm = (grid.affine[:3, 3] - plane.point) @ plane.unit_normal + rises_mm[0] * grid.coordinates(0)
        heights = (first + np.float32(offset_mm) for offset_mm in offsets_mm)
    for own, height_mm, mm in zip(front, heights, thickness_mm.tolist()):
        own[...] = np.clip(height_mm * (WHOLE / mm) + (WHOLE + 1) / 2, 0, WHOLE)
    return front
