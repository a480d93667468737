"""From Slicer's RAS world, with its parent transforms, to the library's LPS grids."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
import vtk

from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.grid import Grid

RAS_TO_LPS = np.diag([-1.0, -1, 1, 1])
#: Between (i, j, k, 1) and array order, in either direction.
SWAP = np.eye(4)[[2, 1, 0, 3]]


def matrixOf(getter: Any) -> np.ndarray:
    matrix = vtk.vtkMatrix4x4()
    getter(matrix)
    return slicer.util.arrayFromVTKMatrix(matrix)


def toWorld(node: Any) -> np.ndarray:
    parent = node.GetParentTransformNode()
    if parent is None:
        return np.eye(4)
    if not parent.IsTransformToWorldLinear():
        raise InputError(f"'{node.GetName()}' is under a warping transform. Harden the transform, then try again.")
    return matrixOf(parent.GetMatrixTransformToWorld)


def apply(matrix: np.ndarray, points: Any) -> np.ndarray:
    return np.asarray(points, float) @ matrix[:3, :3].T + matrix[:3, 3]


class Frame:
    """Where the library sees a volume: in its own orientation, but at the size it has in the world.

    So volumes and distances are those of the world, while a turned volume still looks upright.
    """

    def __init__(self, volume: Any) -> None:
        if volume is None or volume.GetScene() is None or volume.GetImageData() is None:
            raise InputError("Choose a CT volume.")
        if volume.GetImageData().GetNumberOfScalarComponents() != 1:
            raise InputError("The volume has several colours or frames in each voxel. Choose a CT.")
        self.volume = volume
        self.ijkToRas, self.localToWorld = matrixOf(volume.GetIJKToRASMatrix), toWorld(volume)
        _, sizes, axes = np.linalg.svd(self.localToWorld[:3, :3])
        stretch = np.eye(4)
        stretch[:3, :3] = np.round(axes.T * sizes @ axes, 7)
        self.fromLocal = RAS_TO_LPS @ stretch
        self.toLocal = np.linalg.inv(self.fromLocal)
        self.toWorld = self.localToWorld @ self.toLocal
        self.fromWorld = np.linalg.inv(self.toWorld)
        self.grid = Grid(tuple(volume.GetImageData().GetDimensions()[::-1]), self.fromLocal @ self.ijkToRas @ SWAP)

    @property
    def key(self) -> tuple[object, ...]:
        """Changes when the voxels or their geometry do."""
        return self.volume.GetID(), self.volume.GetImageData().GetMTime(), self.grid.affine.tobytes()

    @property
    def ownAffine(self) -> np.ndarray:
        """Without any parent transform: where the volume's files put it."""
        return RAS_TO_LPS @ self.ijkToRas @ SWAP

    def worldBounds(self, grid: Grid) -> np.ndarray:
        corners = apply(self.toWorld, grid.corners())
        return np.array([corners.min(axis=0), corners.max(axis=0)])
