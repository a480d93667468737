"""Moving values between grids: averaging on the way down, linear interpolation on the way up."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from ..core.grid import Grid, box_of
from ..core.patch import Patch, grown, is_empty
from ..core.threads import in_parallel
from ..core.volume import Volume

_SLACK = 2.5e-3  # a skew this small moves no part of a liver by more than a third of a millimetre
_FINEST_OBLIQUE_MM = 1.5  # the affine step is slow, and no stage works on a finer grid
_BLOCK = 16  # rows of a banded matrix that go through one dense product
_SLAB_VOXELS = 1_000_000  # source voxels held as floats at a time


def resample(volume: Volume, target: Grid, clamp: tuple[float, float] | None = None, outside: float = 0.0) -> Volume:
    """The volume as float32 on `target`, without a float copy of the whole source.

    Source values are first limited to `clamp`. Target voxels that lie wholly beyond the source
    get `outside`.
    """
    source = volume.grid
    if _parallel_axes(source, target) is not None:
        return Volume(_separable(volume, target, clamp, outside), target)
    from scipy import ndimage

    # Oblique grids meet in a single affine step. It lands on the target's own voxels unless they are very
    # fine, since a second interpolation would blur edges.
    finest_mm = max(target.spacing_mm.min(), min(source.spacing_mm.min(), _FINEST_OBLIQUE_MM))
    margins = np.ceil(finest_mm / target.spacing_mm).astype(int)
    far = regular(target.extended(tuple(slice(-m, n + m) for m, n in zip(margins, target.shape))), finest_mm)
    near = regular(source.crop(_needed(source, far)), finest_mm)
    to_near = np.linalg.inv(near.affine) @ far.affine
    values = _separable(volume, near, clamp, outside)
    turned = ndimage.affine_transform(values, to_near, output_shape=far.shape, order=1, mode="nearest")
    ones = np.ones(near.shape, np.uint8)
    covered = ndimage.affine_transform(ones, to_near, output_shape=far.shape, order=0, mode="grid-constant")
    turned[covered == 0] = outside
    return Volume(_separable(Volume(turned, far), target, None, outside), target)


def nearest(volume: Volume, target: Grid) -> Volume:
    """Labels on `target`, each from the source voxel that holds its centre; 0 beyond the source."""
    source = volume.grid
    labels = np.zeros(target.shape, volume.voxels.dtype)
    if not labels.size:
        return Volume(labels, target)
    if source.matches(target):
        return Volume(volume.voxels, target)
    box = target.box_around(source.corners())
    covered = labels[box]
    if covered.size == 0:
        return Volume(labels, target)
    inner = target.crop(box)
    axes = _parallel_axes(source, inner, slack=1e-4)
    if axes is not None:
        picked = volume.voxels
        for axis in range(3):
            index = np.floor(_source_indices(source, inner, axis, axes[axis])[0] + 0.5 + 1e-6).astype(int)
            picked = picked.take(index, axis=axis, mode="clip")
        covered[...] = picked.transpose(np.argsort(axes).tolist())
        return Volume(labels, target)
    plane = np.indices((1, *inner.shape[1:])).reshape(3, -1).T
    for k in range(inner.shape[0]):
        index = np.floor(source.indices(inner.points(plane + [k, 0, 0])) + 0.5).astype(int)
        inside = ((index >= 0) & (index < source.shape)).all(axis=1)
        found = volume.voxels[tuple(index[inside].T)]
        covered[k][inside.reshape(inner.shape[1:])] = found
    return Volume(labels, target)


def mask_on(mask: Patch, target: Grid) -> Patch:
    """A mask, or labels, on another grid by `nearest`, trimmed to the voxels that they cover."""
    if mask.grid is target:
        return mask.trimmed()
    if mask.grid.matches(target):
        return Patch(mask.voxels, target, mask.box).trimmed()
    if not mask.voxels.size:
        return Patch.zeros(target)
    if (shifted := aligned(mask.volume, target)) is not None:
        return shifted.trimmed()
    source = mask.on(grown(mask.box, 1, mask.grid.shape)).volume
    box = target.box_around(source.grid.corners())
    return Patch(nearest(source, target.crop(box)).voxels, target, box).trimmed()


def repeated(thinned: np.ndarray, steps: Sequence[int], shape: Sequence[int]) -> np.ndarray:
    """The way back to an array of this shape, of which every so many voxels were taken."""
    for axis, step in enumerate(steps):
        thinned = thinned.repeat(step, axis)
    return thinned[tuple(map(slice, shape))]


def aligned(volume: Volume, target: Grid) -> Patch | None:
    """A view of the volume as a patch of `target`; None unless its voxels are voxels of that grid."""
    start = np.rint(target.indices(volume.grid.points(np.zeros((1, 3))))[0]).astype(int)
    box = box_of(np.array([start, start + volume.grid.shape - 1]))
    if is_empty(grown(box, 0, target.shape)) or not target.extended(box).matches(volume.grid):
        return None
    return Patch(volume.voxels, target, box).within(target.box)


def _parallel_axes(source: Grid, target: Grid, slack: float = _SLACK) -> list[int] | None:
    """The target axis that runs along each source axis, or None if they are more than `slack` radians apart."""
    source_axes, target_axes = (grid.affine[:3, :3] / grid.spacing_mm for grid in (source, target))
    steps = np.abs(np.linalg.inv(source_axes) @ target_axes)
    axes = steps.argmax(axis=1)
    steps[range(3), axes] = 0
    return list(axes) if len(set(axes)) == 3 and steps.max() < slack else None


def _needed(source: Grid, target: Grid) -> tuple[slice, ...]:
    """The part of the source that the target needs; never empty."""
    box = source.box_around(target.corners(1.5))
    return tuple(slice(max(min(span.start, n) - 1, 0), span.stop + 1) for span, n in zip(box, source.shape))


def regular(grid: Grid, finest_mm: float) -> Grid:
    """An evenly spaced grid with the same axes and extent, no finer than `finest_mm`."""
    scale = np.eye(4)
    shape = []
    for axis in range(3):
        centres, widths = grid.coordinates(axis), grid.widths(axis)
        low, high = centres[0] - widths[0] / 2, centres[-1] + widths[-1] / 2
        step = max(widths.min(), finest_mm / grid.spacing_mm[axis])
        shape.append(max(round((high - low) / step), 1))
        scale[axis, axis] = (high - low) / shape[-1]
        scale[axis, 3] = low + scale[axis, axis] / 2
    return Grid(tuple(shape), grid.affine @ scale)


def _source_indices(source: Grid, target: Grid, axis: int, target_axis: int) -> tuple[np.ndarray, np.ndarray]:
    """Centre and width of each target voxel along one source axis, in source voxels."""
    mapping = np.linalg.inv(source.affine) @ target.affine
    step = mapping[axis, target_axis]
    middle = np.array([target.coordinates(other).mean() for other in range(3)])  # where any skew is made exact
    centres = mapping[axis] @ [*middle, 1] + step * (target.coordinates(target_axis) - middle[target_axis])
    half = step * target.widths(target_axis) / 2
    widths = np.abs(source.index_of(centres + half, axis) - source.index_of(centres - half, axis))
    return source.index_of(centres, axis), widths


def _weights(centres: np.ndarray, widths: np.ndarray, count: int) -> np.ndarray:
    """Overlaps of source voxels with target voxels at least one wide, which gives interpolation."""
    half = np.maximum(widths, 1)[:, None] / 2
    offsets = np.arange(count) - np.clip(centres, 0, count - 1)[:, None]
    overlap = np.clip(np.minimum(offsets + 0.5, half) - np.maximum(offsets - 0.5, -half), 0, None)
    overlap[overlap < 1e-6] = 0
    return (overlap / overlap.sum(axis=1, keepdims=True)).astype(np.float32)


def _separable(volume: Volume, target: Grid, clamp: tuple[float, float] | None, outside: float) -> np.ndarray:
    axes = _parallel_axes(volume.grid, target)
    assert axes is not None
    spans = [_source_indices(volume.grid, target, axis, axes[axis]) for axis in range(3)]
    matrices = [_weights(*span, n) for span, n in zip(spans, volume.grid.shape)]
    values = apply_matrices(volume.voxels, matrices, clamp)
    for axis, (centres, widths) in enumerate(spans):
        count = volume.grid.shape[axis]
        beyond = np.abs(centres - (count - 1) / 2) > (count + widths) / 2 - 1e-6
        np.moveaxis(values, axis, 0)[beyond] = outside
    return np.ascontiguousarray(values.transpose(np.argsort(axes).tolist()))


def apply_matrices(
    voxels: np.ndarray, matrices: Sequence[np.ndarray], clamp: tuple[float, float] | None = None
) -> np.ndarray:
    """Multiply each axis by a banded matrix, slab by slab and block by block, as float32."""
    along_slices, along_rows, along_columns = matrices
    rows, columns = _band(along_rows), _band(along_columns)
    row_blocks, column_blocks = _blocks(along_rows[:, rows], _BLOCK), _blocks(along_columns[:, columns], _BLOCK)
    voxels = voxels[:, rows, columns]
    result = np.empty([len(matrix) for matrix in matrices], np.float32)
    largest_plane = max(voxels[0].size * len(voxels) / len(result), result[0].size)

    def fill(part: tuple[slice, slice, np.ndarray]) -> None:
        out, used, matrix = part
        slab = voxels[used].astype(np.float32, order="C", copy=clamp is not None)
        if clamp is not None:
            np.clip(slab, *clamp, out=slab)
        slab = (matrix @ slab.reshape(len(slab), -1)).reshape(-1, *slab.shape[1:])
        lines = np.empty((len(slab), result.shape[1], slab.shape[2]), np.float32)
        for to, taken, block in row_blocks:
            np.matmul(block, slab[:, taken], out=lines[:, to])
        flat_lines, flat_result = lines.reshape(-1, lines.shape[2]), result[out].reshape(-1, result.shape[2])
        for to, taken, block in column_blocks:
            np.matmul(flat_lines[:, taken], block.T, out=flat_result[:, to])

    in_parallel(fill, _blocks(along_slices, int(np.clip(_SLAB_VOXELS // largest_plane, 1, _BLOCK))))
    return result


def _band(matrix: np.ndarray) -> slice:
    used = np.flatnonzero(matrix.any(axis=0))
    return slice(used[0], used[-1] + 1)


def _blocks(matrix: np.ndarray, size: int) -> list[tuple[slice, slice, np.ndarray]]:
    row_spans = [slice(start, start + size) for start in range(0, len(matrix), size)]
    bands = [_band(matrix[rows]) for rows in row_spans]
    return [(rows, band, matrix[rows, band].copy()) for rows, band in zip(row_spans, bands)]


def on_even_slices(mask: Patch) -> Patch:
    """The mask on `mask.grid.evenly_spaced()`, with the same volume.

    A slice between two takes their weighted mean area, and its shape from their distance maps.
    """
    if mask.grid.slice_coordinates is None:
        return mask
    from scipy import ndimage

    def depth(plane: np.ndarray) -> np.ndarray:
        if not plane.any():
            return np.zeros(plane.shape)
        return ndimage.distance_transform_edt(plane) - ndimage.distance_transform_edt(~plane)

    grid, in_plane = mask.grid.evenly_spaced(), grown(mask.box, 1, mask.grid.shape)[1:]
    source, even = mask.on((mask.grid.box[0], *in_plane)).voxels, Patch.zeros(grid, (grid.box[0], *in_plane))
    places = mask.grid.indices(grid.points(np.outer(np.arange(grid.shape[0]), [1, 0, 0])))[:, 0]
    for plane, place in zip(even.voxels, places):
        below = min(max(int(place), 0), len(source) - 2)
        lower, upper, weight = source[below], source[below + 1], np.clip(place - below, 0, 1)
        if min(weight, 1 - weight) < 0.02:
            plane[...] = lower if weight < 0.5 else upper
        elif count := round((1 - weight) * np.count_nonzero(lower) + weight * np.count_nonzero(upper)):
            blended = np.where(lower | upper, (1 - weight) * depth(lower) + weight * depth(upper), -np.inf)
            plane.flat[np.argpartition(-blended.ravel(), count - 1)[:count]] = True
    return even
