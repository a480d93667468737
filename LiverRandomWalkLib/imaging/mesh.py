"""Smooth, closed surfaces around masks."""

from __future__ import annotations

import threading
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..core.errors import require
from ..core.patch import Patch, grown
from .filters import smooth
from .resample import resample

#: The spacing of a surface that is only looked at.
DISPLAY_MM = 2.0
_TREE_MM, _TREE_LEVEL = 1.0, 0.3
#: Newer VTKs let two threads run filters at once, but Slicer's build then shares a stack between them unguarded.
_ONE_FILTER_AT_A_TIME = threading.Lock()


@dataclass(frozen=True, eq=False)
class Mesh:
    """Points in LPS millimetres, and triangles that run anticlockwise seen from outside."""

    points: np.ndarray
    triangles: np.ndarray
    normals: np.ndarray

    @cached_property
    def facets(self) -> np.ndarray:
        """Each triangle's outward normal, as long as its area."""
        a, b, c = (self.points.take(self.triangles[:, i], axis=0) for i in range(3))
        return np.cross(b - a, c - a) / 2

    @property
    def volume_ml(self) -> float:
        corners = self.points.take(self.triangles[:, 0], axis=0) - self.points[:1]
        return float(np.sum(corners * self.facets, dtype=float)) / 3000


def surface_of(patch: Patch, spacing_mm: float = 1.5, is_tree: bool = False) -> Mesh:
    """The contour of the smoothed mask, moved until it has the mask's volume. Needs VTK.

    A tree's contour is taken finer and further out, or its twigs would fall into beads.
    """
    require("mesh", "A 3D surface", "vtkmodules")
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    patch = patch.trimmed()
    if not patch.voxels.size:
        return Mesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int64), np.zeros((0, 3), np.float32))
    mask, volume_ml = patch.on(grown(patch.box, 1, patch.grid.shape)).volume, patch.volume_ml
    spacing_mm = min(_TREE_MM if is_tree else spacing_mm, np.ptp(mask.grid.corners(), axis=0).max() / 40)
    tight = mask.grid.covering([spacing_mm] * 3)
    grid = tight.extended(tuple(slice(-4, n + 4) for n in tight.shape))
    sigma = np.clip(0.45 * mask.grid.upright_spacing_mm / spacing_mm, 0.7, 1.0 if is_tree else 1.5)
    field = smooth(np.pad(resample(mask, tight).voxels, 4), sigma)
    level = min(_TREE_LEVEL if is_tree else 0.5, float(field.max()) / 2)

    image = vtkImageData()
    image.SetDimensions(*grid.shape[::-1])
    image.SetSpacing(spacing_mm, spacing_mm, spacing_mm)
    image.SetOrigin(*grid.affine[:3, 3])
    # A voxel at exactly the level would give triangles of no area, and a surface that tools see as open.
    field[np.abs(field - level) < 1e-3] = level + 1e-3
    image.GetPointData().SetScalars(numpy_to_vtk(field.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, level)
    contour.ComputeScalarsOff()
    with _ONE_FILTER_AT_A_TIME:
        contour.Update()
    found = contour.GetOutput()
    arrays = found.GetPoints().GetData(), found.GetPolys().GetConnectivityArray(), found.GetPointData().GetNormals()
    mesh = Mesh(*(vtk_to_numpy(array).reshape(-1, 3).copy() for array in arrays))
    area_mm2 = np.linalg.norm(mesh.facets, axis=1).sum()
    shift_mm = np.clip(1000 * (volume_ml - mesh.volume_ml) / area_mm2, -spacing_mm / 2, spacing_mm / 2)
    return Mesh(mesh.points + np.float32(shift_mm) * mesh.normals, mesh.triangles, mesh.normals)
