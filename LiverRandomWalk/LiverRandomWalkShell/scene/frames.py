"""From Slicer's RAS world, with its parent transforms, to the library's LPS grids."""

from __future__ import annotations

import itertools
from functools import lru_cache
from typing import Any

import numpy as np
import slicer
import vtk

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.grid import Grid
from LiverRandomWalkLib.io.dicom.stacks import grid_through

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
#: Between (i, j, k, 1) and array order, in either direction.
SWAP = np.eye(4)[[2, 1, 0, 3]]
#: A transform that does no more than this beyond moving whole slices is no warp.
_FLAT_MM = 0.3


def matrixOf(getter: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def toWorld(node: Any) -> np.ndarray:
    parent = node.GetParentTransformNode()
    if parent is not None and not parent.IsTransformToWorldLinear():
        raise _warped(node)
    return np.eye(4) if parent is None else matrixOf(parent.GetMatrixTransformToWorld)


def apply(matrix: np.ndarray, points: Any) -> np.ndarray:
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


class Frame:
    """Where the library sees a volume: `grid`, in the volume's own orientation but at the size it has in the world.

    So volumes and distances are those of the world, while a turned volume still looks upright.
    `localGrid` is the node's geometry without any transform. `ownGrid` is that of its files, which
    Slicer's DICOM loader may have put in a transform of its own.
    """

    def __init__(self, volume: Any) -> None:
        if volume is None or volume.GetScene() is None or volume.GetImageData() is None:
            raise InputError("Choose a CT volume.")
        if volume.GetImageData().GetNumberOfScalarComponents() != 1:
            raise InputError("The volume has several colours or frames in each voxel. Choose a CT.")
        self.volume, self.ijkToRas = volume, matrixOf(volume.GetIJKToRASMatrix)
        shape = volume.GetImageData().GetDimensions()[::-1]
        self.localGrid = self.ownGrid = Grid(shape, RAS_TO_LPS @ self.ijkToRas @ SWAP)
        parent = volume.GetParentTransformNode()
        self.isRegularised = parent is not None and not parent.IsLinear()
        if self.isRegularised:
            changedAt = parent.GetTransformToParent().GetMTime()
            self.ownGrid = _acquiredGrid(volume, changedAt, self.localGrid.affine.tobytes())
        ownToWorld = toWorld(parent if self.isRegularised else volume) @ RAS_TO_LPS
        _, sizes, axes = np.linalg.svd(ownToWorld[:3, :3])
        stretch = np.eye(4)
        stretch[:3, :3] = np.round(axes.T * sizes @ axes, 7)
        self.grid = Grid(self.ownGrid.shape, stretch @ self.ownGrid.affine, self.ownGrid.slice_coordinates)
        self.toWorld = ownToWorld @ np.linalg.inv(stretch)
        self.fromWorld = np.linalg.inv(self.toWorld)
        #: To the node's own RAS; only roughly, if the slices are uneven.
        self.toLocalMatrix = self.ijkToRas @ SWAP @ np.linalg.inv(self.grid.affine)

    @property
    def key(self) -> tuple[object, ...]:
        """Changes when the voxels or their geometry do."""
        geometry = self.grid.affine.tobytes(), self.grid.coordinates(0).tobytes()
        return self.volume.GetID(), self.volume.GetImageData().GetMTime(), geometry

    def toLocal(self, points: np.ndarray) -> np.ndarray:
        """For a node under the volume's transform."""
        return apply(self.ijkToRas @ SWAP, self.grid.indices(points))

    def fromLocal(self, points: np.ndarray) -> np.ndarray:
        return self.grid.points(apply(np.linalg.inv(self.ijkToRas @ SWAP), points))


@lru_cache(maxsize=1)
def _acquiredGrid(volume: Any, *changes: object) -> Grid:
    """The true grid of a volume whose transform moves each slice as a whole, as the DICOM loader's does."""
    columns, rows, slices = volume.GetImageData().GetDimensions()
    spots = np.array([(0, 0), (rows - 1, 0), (0, columns - 1), (rows - 1, columns - 1), (rows // 2, columns // 3)])
    indices = np.array([(k, *spot) for k, spot in itertools.product(range(slices), spots)])
    transform = volume.GetParentTransformNode().GetTransformToParent()
    local = apply(matrixOf(volume.GetIJKToRASMatrix) @ SWAP, indices)
    points = apply(RAS_TO_LPS, [transform.TransformPoint(point.tolist()) for point in local]).reshape(slices, -1, 3)
    steps = (points[:, 1:3] - points[:, :1]).mean(axis=0) / [[rows - 1], [columns - 1]]
    pixelMm = np.linalg.norm(steps, axis=1)
    try:
        grid = grid_through(points[:, 0], (steps / pixelMm[:, None])[::-1].ravel(), pixelMm, (rows, columns))
    except InputError as error:
        raise _warped(volume) from error
    if not np.abs(grid.points(indices) - points.reshape(-1, 3)).max() < _FLAT_MM:
        raise _warped(volume)
    return grid


def _warped(node: Any) -> InputError:
    return InputError(f"'{node.GetName()}' is under a warping transform. Harden the transform, then try again.")
