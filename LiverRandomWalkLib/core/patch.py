"""Arrays that cover part of a grid."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Union

import numpy as np

from .grid import NOWHERE, Box, Grid, shape_of, start_of
from .volume import Volume

Margin = Union[int, Sequence[int], np.ndarray]
_SLAB_VOXELS = 4_000_000
_SMALL_SHARE = 0.7


@dataclass(frozen=True, eq=False)
class Patch:
    """An array that lies on `box` of `grid`. Every box that its methods take is a box of that grid."""

    voxels: np.ndarray
    grid: Grid
    box: Box

    @classmethod
    def of(cls, volume: Volume) -> Patch:
        return cls(volume.voxels, volume.grid, volume.grid.box)

    @classmethod
    def zeros(cls, grid: Grid, box: Box = NOWHERE, dtype: type = bool) -> Patch:
        return cls(np.zeros(shape_of(box), dtype), grid, box)

    @property
    def volume(self) -> Volume:
        """The array with a grid of its own."""
        return Volume(self.voxels, self.grid.crop(self.box))

    @property
    def count(self) -> int:
        """The number of non-zero voxels."""
        return int(np.count_nonzero(self.voxels))

    @property
    def volume_ml(self) -> float:
        """The volume of the non-zero voxels."""
        return self.grid.volume_ml(self.voxels, self.box[0])

    def like(self, voxels: np.ndarray) -> Patch:
        """Other voxels in the same place."""
        return Patch(voxels, self.grid, self.box)

    def view(self, box: Box) -> np.ndarray:
        """The voxels in a box that lies within this patch. Writing to them changes the patch."""
        return self.voxels[tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(box, self.box))]

    def on(self, box: Box, fill: float = 0) -> Patch:
        """A copy on any other box, with `fill` where this patch does not reach."""
        copy = Patch(np.zeros(shape_of(box), self.voxels.dtype), self.grid, box)
        if fill:
            copy.voxels[...] = fill
        shared = self.within(box)
        if shared.voxels.size:
            copy.view(shared.box)[...] = shared.voxels
        return copy

    def within(self, box: Box) -> Patch:
        """A view of the part that lies in any box."""
        shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(self.box, box))
        if is_empty(shared):
            return Patch.zeros(self.grid, dtype=self.voxels.dtype.type)
        return Patch(self.view(shared), self.grid, shared)

    def covers(self, box: Box) -> bool:
        return union([self.box, box]) == self.box

    def equals(self, other: Patch | None) -> bool:
        return other is self or (
            other is not None and self.box == other.box and np.array_equal(self.voxels, other.voxels)
        )

    def slabs(self) -> Iterator[Patch]:
        """Views of a few slices at a time, so that no float copy of a fine scan is needed."""
        step = max(1, _SLAB_VOXELS * len(self.voxels) // max(self.voxels.size, 1))
        for start in range(0, len(self.voxels), step):
            yield self.within((slice(self.box[0].start + start, self.box[0].start + start + step), *self.box[1:]))

    def crop(self, inner: Box) -> Patch:
        """The patch of `voxels[inner]`."""
        box = tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, self.box))
        return Patch(self.voxels[inner], self.grid, box)

    def trimmed(self, margin: Margin = 0) -> Patch:
        """The part around the non-zero voxels. A small part is copied, so that the rest can be freed."""
        part = self.crop(bounds(self.voxels, margin))
        if part.box == self.box:
            return self
        return part.like(part.voxels.copy()) if part.voxels.size < _SMALL_SHARE * self.voxels.size else part

    def where(self, value: int) -> Patch:
        """The mask of one label, trimmed."""
        return self.like(self.voxels == value).trimmed()

    def values_at(self, indices: np.ndarray) -> np.ndarray:
        """The values at n x 3 indices of the grid; zero beyond the patch."""
        own = indices - start_of(self.box)
        inside = ((own >= 0) & (own < self.voxels.shape)).all(axis=1)
        values = np.zeros(len(own), self.voxels.dtype)
        values[inside] = self.voxels[tuple(own[inside].T)]
        return values

    def indices(self) -> np.ndarray:
        """The n x 3 indices in the grid of the non-zero voxels. This way is faster than `np.argwhere`."""
        own = np.unravel_index(np.flatnonzero(self.voxels), np.maximum(self.voxels.shape, 1))
        return np.column_stack(own) + start_of(self.box)

    def points(self) -> np.ndarray:
        """Their positions in the patient."""
        return self.grid.points(self.indices())

    def middle(self) -> tuple[float, ...]:
        """The position in the patient of the non-zero voxel that is nearest to their centre."""
        points = self.points()
        return tuple(points[np.square(points - points.mean(axis=0)).sum(axis=1).argmin()].round(2).tolist())


def is_empty(box: Box) -> bool:
    return any(span.stop <= span.start for span in box)


def bounds(mask: np.ndarray, margin: Margin = 0) -> Box:
    """The box around the non-zero voxels, grown by `margin` within the array. Empty if there are none."""
    box = [slice(0, n) for n in mask.shape]
    for axis in range(mask.ndim):
        planes = np.moveaxis(mask[tuple(box)], axis, 0)
        if planes[:1].any() and planes[-1:].any():
            continue
        used = np.flatnonzero(planes.any(axis=tuple(range(1, mask.ndim))))
        if not used.size:
            return (slice(0, 0),) * mask.ndim
        box[axis] = slice(int(used[0]), int(used[-1]) + 1)
    return grown(tuple(box), margin, mask.shape)


def grown(box: Box, margin: Margin, shape: Sequence[int]) -> Box:
    margins = np.broadcast_to(margin, len(shape))
    return tuple(slice(max(s.start - int(m), 0), min(s.stop + int(m), n)) for s, m, n in zip(box, margins, shape))


def union(boxes: Iterable[Box]) -> Box:
    """The box around all boxes that are not empty."""
    boxes = [box for box in boxes if not is_empty(box)] or [NOWHERE]
    return tuple(slice(min(s.start for s in spans), max(s.stop for s in spans)) for spans in zip(*boxes))
