"""A smooth, closed surface around a mask. Needs VTK."""

from __future__ import annotations

import numpy as np

from ..core.extras import require
from ..core.mesh import Mesh
from ..core.volume import Volume
from .morphology import bounds
from .resample import resample
from .smooth import smooth


def surface_of(mask: Volume, spacing_mm: float = 1.5) -> Mesh:
    """The contour of the smoothed mask, moved out as far as smoothing shrank it."""
    require("mesh", "A 3D surface", "vtkmodules")
    from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
    from vtkmodules.vtkCommonDataModel import vtkImageData
    from vtkmodules.vtkFiltersCore import vtkFlyingEdges3D

    mask = mask.crop(bounds(mask.voxels, 1))
    if not mask.voxels.size:
        return Mesh(np.zeros((0, 3), np.float32), np.zeros((0, 3), np.int64), np.zeros((0, 3), np.float32))
    volume_ml = mask.grid.volume_ml(mask.voxels)
    spacing_mm = min(spacing_mm, np.ptp(mask.grid.corners(), axis=0).max() / 40)
    tight = mask.grid.covering([spacing_mm] * 3)
    grid = tight.extended(tuple(slice(-4, n + 4) for n in tight.shape))
    sigma = np.clip(0.45 * mask.grid.upright_spacing_mm / spacing_mm, 0.7, 1.5)
    share = smooth(np.pad(resample(mask, tight).voxels, 4), sigma)
    level = min(0.5, float(share.max()) / 2)

    image = vtkImageData()
    image.SetDimensions(*grid.shape[::-1])
    image.SetSpacing(spacing_mm, spacing_mm, spacing_mm)
    image.SetOrigin(*grid.affine[:3, 3])
    # A voxel at exactly the level would give triangles of no area, and a surface that tools see as open.
    share[np.abs(share - level) < 1e-3] = level + 1e-3
    image.GetPointData().SetScalars(numpy_to_vtk(share.ravel()))
    contour = vtkFlyingEdges3D()
    contour.SetInputData(image)
    contour.SetValue(0, level)
    contour.ComputeScalarsOff()
    contour.Update()
    found = contour.GetOutput()
    arrays = found.GetPoints().GetData(), found.GetPolys().GetConnectivityArray(), found.GetPointData().GetNormals()
    mesh = Mesh(*(vtk_to_numpy(array).reshape(-1, 3).copy() for array in arrays))
    a, b, c = (mesh.points[mesh.triangles[:, i]] for i in range(3))
    area_mm2 = np.linalg.norm(np.cross(b - a, c - a), axis=1).sum() / 2
    shift_mm = np.clip(1000 * (volume_ml - mesh.volume_ml) / area_mm2, -spacing_mm / 2, spacing_mm / 2)
    return Mesh(mesh.points + np.float32(shift_mm) * mesh.normals, mesh.triangles, mesh.normals)
