"""Operations on masks."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.patch import bounds


def dilate(mask: np.ndarray, steps: int = 1, axes: Sequence[int] | None = None) -> np.ndarray:
    """Grow by face neighbours."""
    return _with_neighbours(np.bitwise_or, mask, steps, axes)


def erode(mask: np.ndarray, steps: int = 1, axes: Sequence[int] | None = None) -> np.ndarray:
    """Shrink by face neighbours; the array's own edge does not count as outside."""
    return _with_neighbours(np.bitwise_and, mask, steps, axes)


def _with_neighbours(join: np.ufunc, mask: np.ndarray, steps: int, axes: Sequence[int] | None) -> np.ndarray:
    """Shifted slices are many times faster than `ndimage.binary_dilation`."""
    for _ in range(steps):
        source, mask = mask, mask.copy()
        for axis in range(mask.ndim) if axes is None else axes:
            target, shifted = np.moveaxis(mask, axis, 0), np.moveaxis(source, axis, 0)
            join(target[1:], shifted[:-1], out=target[1:])
            join(target[:-1], shifted[1:], out=target[:-1])
    return mask


def components(mask: np.ndarray, in_plane: bool = False) -> tuple[np.ndarray, np.ndarray]:
    """Face-connected pieces, or those of each slice, and their sizes; the background's size is 0."""
    labels, count = _numbered(mask, in_plane)
    if count == 1:
        return labels, np.array([0, np.count_nonzero(mask)])
    return labels, np.bincount(labels[mask], minlength=count + 1)


def _numbered(mask: np.ndarray, in_plane: bool = False) -> tuple[np.ndarray, int]:
    from scipy import ndimage

    structure = ndimage.generate_binary_structure(mask.ndim, 1)
    if in_plane:
        structure[[0, 2]] = False
    labels, box = np.zeros(mask.shape, np.int32), bounds(mask)
    return labels, ndimage.label(mask[box], structure, labels[box])


def pieces_where(is_kept: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The mask of the pieces that are kept, given a truth value for each label."""
    kept = np.flatnonzero(is_kept)
    return labels == int(kept[0]) if len(kept) == 1 else is_kept[labels]


def largest(mask: np.ndarray) -> np.ndarray:
    labels, sizes = components(mask)
    return (labels == int(sizes.argmax())) & mask


def fill_holes(mask: np.ndarray, in_plane: bool = False) -> np.ndarray:
    """Add what the mask encloses, in 3D or within each slice."""
    filled, box = np.zeros(mask.shape, bool), bounds(mask)
    if not mask[box].size:
        return filled
    labels, count = _numbered(~mask[box], in_plane)
    is_outside = np.zeros(count + 1, bool)
    for axis in range(int(in_plane), mask.ndim):
        is_outside[labels.take([0, -1], axis=axis)] = True
    is_outside[0] = False
    filled[box] = ~pieces_where(is_outside, labels)
    return filled


def touching(mask: np.ndarray, marked: np.ndarray) -> np.ndarray:
    """The pieces of the mask that hold a marked voxel."""
    if not (mask & marked).any():
        return np.zeros_like(mask)
    labels, count = _numbered(mask)
    keep = np.zeros(count + 1, bool)
    keep[labels[marked]] = True
    keep[0] = False
    return pieces_where(keep, labels)


def around_pieces(pieces: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """Some pieces of a mask with their blurred rims, but nothing of its other pieces."""
    return dilate(pieces, 2) & (pieces | ~whole)


def outermost(mask: np.ndarray) -> np.ndarray:
    """The voxels with a face on the outside, or on the edge of the array."""
    inner = erode(mask)
    for axis in range(mask.ndim if mask.size else 0):
        np.moveaxis(inner, axis, 0)[[0, -1]] = False
    return np.greater(mask, inner, out=inner)
