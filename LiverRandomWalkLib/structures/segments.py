"""Couinaud's segments. Seven borders divide the liver; a net places them from its shape alone, so in any phase."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ..core.border import Border
from ..core.grid import Grid
from ..core.patch import Patch, bounds, grown
from ..core.segmentation import Segmentation, overlap
from ..core.structures import LIVER, SEGMENTS, Structure
from ..core.threads import in_parallel
from ..core.volume import Volume
from ..imaging.filters import smooth
from ..imaging.morphology import components, dilate
from ..imaging.resample import regular, resample
from ..io.models import load_net
from ..networks import unet

NET_SHAPE, SMALL_NET_SHAPE = (48, 48, 64), (24, 24, 32)
#: The net sees every liver at this volume.
_USUAL_ML = 1500.0
#: Borders are smooth, so they are worked out at this spacing and interpolated.
_LATTICE_MM = 4.5
_FEWEST_POINTS = 12
#: Segments that cover less of a liver than this are no division of it.
_LEAST_COVER = 0.6


class Division(NamedTuple):
    name: str
    front: tuple[int, ...]
    behind: tuple[int, ...]
    usual_normal: tuple[float, ...] | None  # towards the front; None for the caudate lobe's shell


#: Each border divides what those before it have left together.
DIVISIONS = {
    "caudate": Division("Caudate lobe", (1,), (2, 3, 4, 5, 6, 7, 8), None),
    "right_left": Division("Right and left liver", (2, 3, 4), (5, 6, 7, 8), (0.75, -0.6, 0.2)),
    "right_sections": Division("Right anterior and posterior", (5, 8), (6, 7), (0, -1, 0.2)),
    "left_sections": Division("Left medial and lateral", (2, 3), (4,), (1, 0.1, 0)),
    "5_8": Division("V and VIII", (8,), (5,), (0, 0, 1)),
    "6_7": Division("VI and VII", (7,), (6,), (0, 0, 1)),
    "2_3": Division("II and III", (2,), (3,), (0, 0.7, 0.7)),
}


@dataclass(frozen=True)
class Estimate:
    borders: tuple[Border, ...]
    is_whole: bool  # whether the shape is that of a liver with all its parts


def net_grid(liver: Patch, spacing_mm: float, shape: tuple[int, ...] = NET_SHAPE) -> Grid:
    """The grid that is centred on the liver, and on which a usual liver has voxels of this size."""
    corners = liver.trimmed().volume.grid.corners()
    centre = (corners.min(axis=0) + corners.max(axis=0)) / 2
    step_mm = spacing_mm * (liver.volume_ml / _USUAL_ML) ** (1 / 3)
    return Grid.upright(shape, [step_mm] * 3, centre - step_mm * (np.array(shape[::-1]) - 1) / 2)


def estimate(liver: Patch) -> Estimate:
    description, weights = load_net("segments")
    grid = net_grid(liver, description.spacing_mm)
    share = _shares(liver, grid)
    logits = unet.run(description, weights, 4 * share[None] - 2)
    scores = np.array([logits[segment.key] for segment in SEGMENTS])
    chances = np.exp(scores - scores.max(axis=0))
    return Estimate(_fitted(chances / chances.sum(axis=0), share > 0.3, grid), _is_whole(Volume(share, grid), liver))


def _is_whole(share: Volume, liver: Patch) -> bool:
    description, weights = load_net("resections")
    coarse = resample(share, net_grid(liver, description.spacing_mm, SMALL_NET_SHAPE)).voxels
    logit = unet.run(description, weights, 4 * coarse[None] - 2)["resected"]
    return bool(np.average(logit, weights=coarse) < 0)


def borders_of(masks: Mapping[Structure, Patch], liver: Patch) -> tuple[Border, ...]:
    """The borders that best follow segments that were drawn elsewhere."""
    grid = net_grid(liver, _LATTICE_MM)
    shares = np.array([_shares(masks.get(segment, Patch.zeros(liver.grid)), grid) for segment in SEGMENTS])
    chances = np.array([smooth(share, [0.6] * 3) for share in shares]) + 1e-6
    return _fitted(chances / chances.sum(axis=0), _shares(liver, grid) > 0.3, grid)


def refilled(masks: Segmentation, borders: Sequence[Border]) -> Segmentation:
    """The masks with their segments brought up to a liver that has changed. A few stray segments stay as they are."""
    liver, drawn = masks[LIVER], {segment: masks[segment] for segment in SEGMENTS if segment in masks}
    inside_ml = [overlap(mask, liver).volume_ml for mask in drawn.values()]
    totals_ml = [sum(inside_ml), sum(mask.volume_ml for mask in drawn.values())]
    if totals_ml[0] < _LEAST_COVER * liver.volume_ml or np.allclose(totals_ml, liver.volume_ml, 1e-9):
        return masks
    others = {structure: mask for structure, mask in masks.items() if structure not in drawn}
    return Segmentation.of(masks.grid, others | Divider(borders or borders_of(drawn, liver)).segments(liver, drawn))


def numbers_at(depths: Mapping[str, np.ndarray]) -> np.ndarray:
    """The segment of each point, from its depth behind or in front of each border."""
    numbers = np.full(len(next(iter(depths.values()))), 2, np.uint8)
    numbers[depths["caudate"] > 0] = 1
    for key, (_, front, behind, _) in list(DIVISIONS.items())[1:]:
        undivided = numbers == min(front + behind)
        numbers[undivided] = np.where(depths[key][undivided] > 0, min(front), min(behind))
    return numbers


class Divider:
    """Divides livers on one grid. It remembers its work, so that an edit of the liver costs little."""

    def __init__(self, borders: Sequence[Border]) -> None:
        self.borders = tuple(borders)
        self._numbers: Patch | None = None
        self._last: tuple[Patch, dict[Structure, Patch]] | None = None
        self._whole: dict[int, Patch] = {}  # the last mask of each segment that was one piece

    def segments(self, liver: Patch, drawn: Mapping[Structure, Patch] | None = None) -> dict[Structure, Patch]:
        """Masks that fill the liver exactly, each in one piece. Voxels of `drawn` segments stay as they are."""
        if not drawn and self._last is not None and liver.equals(self._last[0]):
            return self._last[1]
        if self._numbers is None or not self._numbers.covers(liver.box):
            self._numbers = self._numbered(liver.grid, grown(liver.box, 6 // liver.grid.spacing_mm, liver.grid.shape))
        numbers = self._numbers.on(liver.box)
        for number, segment in enumerate(SEGMENTS, 1):
            if drawn and segment in drawn:
                numbers.voxels[drawn[segment].on(liver.box).voxels] = number
        np.multiply(numbers.voxels, liver.voxels, out=numbers.voxels)
        masks = _masks(numbers)
        while not drawn and self._gave_away_islands(numbers, masks):
            masks = _masks(numbers)
        segments = {SEGMENTS[number - 1]: mask for number, mask in masks.items()}
        self._last = None if drawn else (liver, segments)
        return segments

    def _numbered(self, grid: Grid, box: tuple[slice, ...]) -> Patch:
        """The segment of every voxel in the box, whether it is liver or not."""
        lattice, numbers = regular(grid, _LATTICE_MM), Patch.zeros(grid, box, np.uint8)
        coarse = Patch.zeros(lattice, grown(lattice.box_around(grid.crop(box).corners()), 1, lattice.shape))
        points = coarse.volume.grid.all_points()
        numbers.voxels[...] = 2
        in_order = sorted(self.borders, key=lambda border: border.is_closed)  # the shell is laid over the rest
        for border, depths_mm in zip(in_order, in_parallel(lambda own: own.depth_mm(points), in_order)):
            _, front, behind, _ = DIVISIONS[border.key]
            depth = coarse.like(depths_mm.reshape(coarse.voxels.shape))
            part = numbers.crop(bounds(numbers.voxels == min(front + behind)))
            if border.is_closed:
                inside = depth.like(depth.voxels > 0).trimmed(1)
                reach = grid.box_around(inside.volume.grid.corners()) if inside.voxels.size else (slice(0, 0),) * 3
                part = numbers.within(reach)
            for slab in part.slabs():
                is_front = resample(depth.volume, slab.volume.grid).voxels > 0
                undivided = is_front if border.is_closed else slab.voxels == min(front + behind)
                np.copyto(slab.voxels, np.uint8(min(behind)), where=undivided)
                np.copyto(slab.voxels, np.uint8(min(front)), where=undivided & is_front)
        return numbers

    def _gave_away_islands(self, numbers: Patch, masks: Mapping[int, Patch]) -> bool:
        """Give each loose piece of a segment to the segment whose main piece it touches most, if any."""
        changed = {number: mask for number, mask in masks.items() if not mask.equals(self._whole.get(number))}
        loose = dict(zip(changed, in_parallel(_islands, changed.values())))
        self._whole.update({number: mask for number, mask in changed.items() if not loose[number]})
        islands = [island for own in loose.values() for island in own]
        if not islands:
            return False
        mains, has_changed = numbers.on(numbers.box), False
        for island in islands:
            mains.view(island.box)[island.voxels] = 0
        for island in islands:
            around = island.on(grown(island.box, 1, island.grid.shape))
            beside = mains.on(around.box).voxels[dilate(around.voxels)]
            if beside.any():
                numbers.view(island.box)[island.voxels] = np.bincount(beside[beside > 0]).argmax()
                has_changed = True
        return has_changed


def _islands(mask: Patch) -> list[Patch]:
    """All its pieces but the largest."""
    pieces, sizes = components(mask.voxels)
    if len(sizes) == 2:
        return []
    pieces[pieces == sizes.argmax()] = 0
    boxes = enumerate(ndimage.find_objects(pieces), 1)
    return [mask.crop(box).like(pieces[box] == piece) for piece, box in boxes if box]


def _masks(numbers: Patch) -> dict[int, Patch]:
    present = range(1, len(SEGMENTS) + 1)
    return {number: mask for number, mask in zip(present, in_parallel(numbers.where, present)) if mask.voxels.size}


def _shares(mask: Patch, grid: Grid) -> np.ndarray:
    if not mask.voxels.size:
        return np.zeros(grid.shape, np.float32)
    margin = np.ceil(grid.spacing_mm[0] / mask.grid.spacing_mm)
    return resample(mask.on(grown(mask.box, margin, mask.grid.shape)).volume, grid).voxels


def _fitted(chances: np.ndarray, liver: np.ndarray, grid: Grid) -> tuple[Border, ...]:
    """The borders through the places where one side's chance meets the other's."""
    borders = []
    for key, (_, front, behind, usual_normal) in DIVISIONS.items():
        ahead, astern = (chances[np.array(side) - 1].sum(axis=0) for side in (front, behind))
        if usual_normal is None:  # the shell closes just beyond the lobe's free surface
            ahead = ahead * np.minimum(4 * smooth(liver, [0.8] * 3), 1)
            indices = np.vstack(list(_crossings(ahead - min(0.5, ahead.max() / 2), np.ones_like(liver))))
        else:
            indices = np.vstack(list(_crossings(ahead - astern, liver & (ahead + astern > 0.5))))
        if len(indices) < _FEWEST_POINTS:
            indices = _usual_place(liver & (ahead * astern >= (ahead * astern)[liver].max()), usual_normal)
        borders.append(Border.through(key, grid.points(indices), usual_normal and np.array(usual_normal)))  # type: ignore[arg-type]
    return tuple(borders)


def _crossings(field: np.ndarray, region: np.ndarray) -> Iterator[np.ndarray]:
    """The fractional indices at which the field passes zero between two voxels of the region."""
    for axis, step in enumerate(np.eye(3, dtype=int)):
        after, region_after = np.roll(field, -1, axis), np.roll(region, -1, axis)
        crosses = region & region_after & ((field > 0) != (after > 0))
        np.moveaxis(crosses, axis, 0)[-1] = False
        yield np.argwhere(crosses) + np.outer(field[crosses] / (field[crosses] - after[crosses]), step)


def _usual_place(nearest: np.ndarray, normal: Sequence[float] | None) -> np.ndarray:
    """For two parts that do not meet: indices on a plane of the usual direction, or a ball, where they come closest."""
    offsets = np.vstack([np.eye(3), -np.eye(3)])
    if normal is not None:
        unit = np.array(normal[::-1]) / np.linalg.norm(normal)
        offsets = 5 * (offsets - np.outer(offsets @ unit, unit))
    return np.argwhere(nearest)[0] + offsets
