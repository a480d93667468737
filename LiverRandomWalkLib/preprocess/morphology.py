"""Operations on masks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.grid import Box, shape_of


def bounds(mask: np.ndarray, margin: int | Sequence[int] | np.ndarray = 0) -> Box:
    """The box around the non-zero voxels, grown by `margin` within the array. Empty if there are none."""
    box = [slice(0, n) for n in mask.shape]
    for axis in range(mask.ndim):
        others = tuple(other for other in range(mask.ndim) if other != axis)
        used = np.flatnonzero(mask[tuple(box)].any(axis=others))
        if not used.size:
            return (slice(0, 0),) * mask.ndim
        box[axis] = slice(int(used[0]), int(used[-1]) + 1)
    return grown(tuple(box), margin, mask.shape)


def grown(box: Box, margin: int | Sequence[int] | np.ndarray, shape: Sequence[int]) -> Box:
    margins = np.broadcast_to(margin, len(shape))
    return tuple(slice(max(p.start - int(m), 0), min(p.stop + int(m), n)) for p, m, n in zip(box, margins, shape))


def within(inner: Box, outer: Box) -> Box:
    """Where `inner` lies in an array that was cropped to `outer`."""
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer))


def nested(inner: Box, outer: Box) -> Box:
    """Where a box of an array that was cropped to `outer` lies in the whole."""
    return tuple(slice(a.start + b.start, a.stop + b.start) for a, b in zip(inner, outer))


def union(boxes: Sequence[Box]) -> Box:
    """The box around all boxes that are not empty."""
    boxes = [box for box in boxes if all(part.stop > part.start for part in box)] or boxes[:1]
    return tuple(slice(min(p.start for p in parts), max(p.stop for p in parts)) for parts in zip(*boxes))


def moved(array: np.ndarray, source: Box, target: Box, fill: float = 0) -> np.ndarray:
    """A copy of an array that lies on `source`, as it shows on `target`."""
    result = np.full(shape_of(target), fill, array.dtype)
    shared = tuple(slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(source, target))
    if all(part.stop > part.start for part in shared):
        result[within(shared, target)] = array[within(shared, source)]
    return result


def dilate(mask: np.ndarray, steps: int = 1, axes: Sequence[int] | None = None) -> np.ndarray:
    """Grow by face neighbours. Shifted slices are many times faster than `ndimage.binary_dilation`."""
    for _ in range(steps):
        source, mask = mask, mask.copy()
        for axis in range(mask.ndim) if axes is None else axes:
            target, shifted = np.moveaxis(mask, axis, 0), np.moveaxis(source, axis, 0)
            target[1:] |= shifted[:-1]
            target[:-1] |= shifted[1:]
    return mask


def erode(mask: np.ndarray, steps: int = 1, axes: Sequence[int] | None = None) -> np.ndarray:
    """Shrink by face neighbours; the array's own edge does not count as outside."""
    return ~dilate(~mask, steps, axes)


def components(mask: np.ndarray, in_plane: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Face-connected parts, or those of each slice, and their sizes; the background's size is 0."""
    from scipy import ndimage

    structure = ndimage.generate_binary_structure(mask.ndim, 1)
    if in_plane:
        structure[[0, 2]] = False
    labels, count = ndimage.label(mask, structure)
    return labels, np.bincount(labels[mask], minlength=count + 1)


def largest(mask: np.ndarray) -> np.ndarray:
    labels, sizes = components(mask)
    return (labels == sizes.argmax()) & mask


def fill_holes(mask: np.ndarray, in_plane: bool = False) -> np.ndarray:
    """Add what the mask encloses, in 3D or within each slice."""
    labels, sizes = components(~mask, in_plane)
    enclosed = np.ones(len(sizes), bool)
    for axis in range(int(in_plane), mask.ndim):
        enclosed[labels.take([0, -1], axis=axis)] = False
    return mask | enclosed[labels]


def touching(mask: np.ndarray, marks: np.ndarray) -> np.ndarray:
    """The parts of the mask that hold a marked voxel."""
    labels, sizes = components(mask)
    keep = np.zeros(len(sizes), bool)
    keep[labels[marks]] = True
    keep[0] = False
    return keep[labels]
