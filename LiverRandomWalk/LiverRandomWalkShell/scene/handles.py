"""A border as a surface with handles. A handle that was moved or added is a pin; the others rest on the surface."""

from __future__ import annotations

from collections.abc import Container
from typing import Any

import numpy as np
import slicer
import vtk
from vtk.util import numpy_support

from LiverRandomWalkLib.core.border import Border, Points, as_points

from . import roles
from .frames import Frame, apply

ROLE, SURFACE_ROLE = "Handles", "Border"
_SAME_MM = 0.01
_REACH = 1.1  # of the drawn sheet, on its chart
_COLOUR, _PIN_COLOUR = (1.0, 1.0, 0.6), (1.0, 0.5, 0.0)


def nodesOf(volume: Any) -> dict[str, Any]:
    """The handles of each border that has been shown, by its key."""
    return {roles.stored(node, "Border"): node for node in roles.findAll(volume, ROLE)}


def remove(volume: Any, keys: Container[str]) -> None:
    for key, node in nodesOf(volume).items():
        if key in keys:
            slicer.mrmlScene.RemoveNode(node)


def pinsOf(node: Any, frame: Frame) -> Points:
    local, resting = _localPoints(node), np.reshape(roles.stored(node, "Resting"), (-1, 3))
    isPin = np.linalg.norm(local[:, None] - resting, axis=2).min(axis=1, initial=np.inf) > _SAME_MM
    if node.GetTransformNodeID() == frame.volume.GetTransformNodeID():
        return as_points(frame.fromLocal(local[isPin]))
    return as_points(apply(frame.fromWorld, _localPoints(node, inWorld=True)[isPin]))


def place(frame: Frame, border: Border, title: str) -> Any:
    """Give the border's node its pins, and resting handles on its surface as it lies now."""
    node = nodesOf(frame.volume).get(border.key)
    if node is None:
        node = roles.create(frame.volume, ROLE, "vtkMRMLMarkupsFiducialNode", f"border: {title}")
        roles.store(node, "Border", border.key)
        display = node.GetDisplayNode()
        display.SetColor(*_COLOUR)
        display.SetSelectedColor(*_PIN_COLOUR)
        display.SetPointLabelsVisibility(False)
        display.SetSliceProjection(True)
        display.SetOccludedVisibility(True)
        display.SetSnapMode(display.SnapModeUnconstrained)  # or in 3D a handle would jump to the liver's surface
    pins, resting = frame.toLocal(np.reshape(border.pins, (-1, 3))), frame.toLocal(border.handles())
    points, current = np.vstack([pins, resting]), _localPoints(node)
    if points.shape != current.shape or not np.allclose(points, current, atol=_SAME_MM):
        with slicer.util.NodeModify(node):
            roles.place(node, frame.volume)
            roles.store(node, "Resting", resting.tolist())
            node.RemoveAllControlPoints()
            for number, point in enumerate(points.tolist()):
                node.AddControlPoint(vtk.vtkVector3d(*point))
                node.SetNthControlPointSelected(number, number < len(pins))
    return node


def drawSurface(frame: Frame, border: Border, role: str = SURFACE_ROLE) -> Any:
    source = vtk.vtkSphereSource() if border.is_closed else vtk.vtkPlaneSource()
    if border.is_closed:
        source.SetThetaResolution(24)
        source.SetPhiResolution(16)
    else:
        source.SetResolution(20, 20)
    source.Update()
    surface = source.GetOutput()
    surface.GetPointData().Initialize()
    points = numpy_support.vtk_to_numpy(surface.GetPoints().GetData())  # both sources reach to 0.5
    points[...] = frame.toLocal(border.points_at(2 * points * (1 if border.is_closed else _REACH)))
    model = roles.ensure(frame.volume, role, "vtkMRMLModelNode", role.lower())
    model.SetAndObservePolyData(surface)
    display = model.GetDisplayNode()
    display.SetColor(*_COLOUR)
    display.SetOpacity(0.35)
    display.SetBackfaceCulling(False)
    display.SetVisibility2D(True)
    display.SetSliceIntersectionThickness(2)
    return model


def _localPoints(node: Any, inWorld: bool = False) -> np.ndarray:
    """Without a point that is still being placed."""
    points = slicer.util.arrayFromMarkupsControlPoints(node, inWorld).reshape(-1, 3)
    return points[[node.GetNthControlPointPositionStatus(n) == node.PositionDefined for n in range(len(points))]]
