"""Meshes as models, and colours on them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverRandomWalkLib.core.structures import LIVER, SEGMENTS
from LiverRandomWalkLib.imaging.mesh import Mesh

from . import roles
from .frames import Frame


def polyDataOf(mesh: Mesh, frame: Frame) -> Any:
    """In the volume's own RAS, for a node under the same transform."""
    points, cells, surface = vtk.vtkPoints(), vtk.vtkCellArray(), vtk.vtkPolyData()
    points.SetData(numpy_support.numpy_to_vtk(frame.toLocal(mesh.points).astype(np.float32), deep=True))
    offsets, corners = np.arange(0, mesh.triangles.size + 1, 3), mesh.triangles.ravel()
    cells.SetData(*(numpy_support.numpy_to_vtkIdTypeArray(ids.astype(np.int64), True) for ids in (offsets, corners)))
    surface.SetPoints(points)
    surface.SetPolys(cells)
    normals = mesh.normals @ np.linalg.inv(frame.toLocalMatrix)[:3, :3]
    normals /= np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-9)
    surface.GetPointData().SetNormals(numpy_support.numpy_to_vtk(normals.astype(np.float32), deep=True))
    return surface


def showOnly(volume: Any, role: str | None) -> None:
    """Show the distance map or the resection in 3D, or with None the plain result: their surfaces coincide."""
    for name, shownWith in (("Distance", "Distance"), ("Sides", "Sides"), ("Plan", "Sides")):
        for node in roles.findAll(volume, name):
            for index in range(node.GetNumberOfDisplayNodes()):  # the legend is one of them
                node.GetNthDisplayNode(index).SetVisibility(shownWith == role)
    for node in roles.findAll(volume, "Result"):
        node.GetDisplayNode().SetVisibility3D(role != "Distance")
        for structure in (LIVER, *SEGMENTS):  # lesions and veins stay, and show through
            if node.GetSegmentation().GetSegment(structure.segment_id) is not None:
                node.GetDisplayNode().SetSegmentVisibility(structure.segment_id, role != "Sides")


def isShown(volume: Any, role: str) -> bool:
    return any(node.GetDisplayVisibility() for node in roles.findAll(volume, role))


def paint(model: Any, name: str, values: np.ndarray, stops: Sequence[tuple[float, Sequence[int]]]) -> None:
    """Colour a model by one value a point. Slicer's file-based colour tables are not relied on."""
    array = numpy_support.numpy_to_vtk(values.astype(np.float32), deep=True)
    array.SetName(name)
    model.GetPolyData().GetPointData().AddArray(array)
    model.GetPolyData().Modified()
    display = model.GetDisplayNode()
    colours = display.GetColorNode()
    if colours is None or colours.GetName() != name:
        colours = slicer.mrmlScene.GetFirstNode(name, "vtkMRMLProceduralColorNode") or _colourNode(name, stops)
        display.SetActiveScalar(name, vtk.vtkAssignAttribute.POINT_DATA)
        display.SetAndObserveColorNodeID(colours.GetID())
        display.SetScalarRangeFlag(display.UseManualScalarRange)
        display.SetScalarRange(stops[0][0], stops[-1][0])
        display.SetScalarVisibility(True)


def _colourNode(name: str, stops: Sequence[tuple[float, Sequence[int]]]) -> Any:
    node = slicer.mrmlScene.AddNewNodeByClass("vtkMRMLProceduralColorNode", name)
    node.SetType(node.User)
    node.SetName(name)
    node.SetHideFromEditors(False)
    for value, colour in stops:
        node.GetColorTransferFunction().AddRGBPoint(value, *(channel / 255 for channel in colour))
    return node
