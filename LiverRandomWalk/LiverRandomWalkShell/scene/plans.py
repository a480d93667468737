"""A plan in the scene: its planes, and the colours of what stays and goes."""

from __future__ import annotations

import uuid
from collections.abc import Sequence
from typing import Any

import numpy as np
import slicer

from LiverRandomWalkLib.analysis.distances import Surface
from LiverRandomWalkLib.analysis.planner import Outcome
from LiverRandomWalkLib.core.plan import Plane
from LiverRandomWalkLib.core.structures import REMNANT, RESECTED
from LiverRandomWalkLib.imaging.mesh import Mesh

from . import handles, roles, surfaces
from .frames import Frame, apply
from .segments import LABELMAP, addSegment, labelmapOf, setLabelmap

PLANE, SHEET = "Plane", "Sheet"
#: The nodes that colour the liver in 3D and in the slices.
SIDES, SLICES = "Sides", "Plan"


def addPlane(frame: Frame, plane: Plane, sizeMm: float) -> Any:
    node = roles.create(frame.volume, PLANE, "vtkMRMLMarkupsPlaneNode", "plane")
    node.SetPlaneType(node.PlaneTypePointNormal)
    node.SetCenterWorld(apply(frame.toWorld, plane.point).tolist())
    normal = frame.toWorld[:3, :3] @ plane.unit_normal
    node.SetNormalWorld(np.eye(3)[np.abs(normal).argmin()].tolist())  # Slicer ignores a turn of under a degree
    node.SetNormalWorld(normal.tolist())
    node.SetSize(sizeMm, sizeMm)
    display = node.GetDisplayNode()
    display.SetHandlesInteractive(True)
    display.SetTranslationHandleVisibility(True)
    display.SetRotationHandleVisibility(True)
    display.SetScaleHandleVisibility(False)  # the cut has no edges
    display.SetPropertiesLabelVisibility(False)
    display.SetFillOpacity(0.15)
    if plane.pins:
        placeHandles(frame, node, plane)
    return node


def handlesOf(volume: Any, node: Any) -> Any:
    """The handles that bend a plane; None if it is flat."""
    return handles.nodesOf(volume).get(roles.stored(node, "Handles"))


def placeHandles(frame: Frame, node: Any, plane: Plane) -> Any:
    if roles.stored(node, "Handles") is None:
        roles.store(node, "Handles", f"cut {uuid.uuid4().hex}")
    node.SetDisplayVisibility(False)  # the bent sheet stands for it
    return handles.place(frame, plane.border(roles.stored(node, "Handles")), "cut")


def removePlane(volume: Any, node: Any) -> None:
    for own in filter(None, (handlesOf(volume, node), node)):
        slicer.mrmlScene.RemoveNode(own)
    roles.remove(volume, SHEET)


def planeOf(frame: Frame, node: Any) -> Plane:
    point, normal = apply(frame.fromWorld, node.GetCenterWorld()), frame.toWorld[:3, :3].T @ node.GetNormalWorld()
    bending = handlesOf(frame.volume, node)
    return Plane(tuple(point), tuple(normal), () if bending is None else handles.pinsOf(bending, frame))


class Colouring:
    """The liver's surface as a see-through model, and the voxel under each of its points."""

    def __init__(self, frame: Frame, mesh: Mesh, liver: Surface) -> None:
        self.frame, self.model = frame, roles.ensure(frame.volume, SIDES, "vtkMRMLModelNode", "resection")
        self.model.SetAndObservePolyData(surfaces.polyDataOf(mesh, frame))
        display = self.model.GetDisplayNode()
        display.SetVisibility(False)  # until it has its colours
        display.SetOpacity(0.45)
        display.SetVisibility2D(False)
        display.SetInterpolation(display.PhongInterpolation)
        self._under = liver.indices[liver.nearest(mesh.points)[1]]

    def show(self, outcome: Outcome) -> None:
        stays = np.where(outcome.removed.values_at(self._under), -1, 1)
        surfaces.paint(self.model, "Resection: blue stays", stays, ((-0.3, RESECTED.colour), (0.3, REMNANT.colour)))
        labels = outcome.removed.voxels * np.uint8(2) + outcome.remnant.voxels
        _tintSlices(self.frame, labelmapOf(outcome.removed.like(labels), self.frame), (REMNANT, RESECTED))


def _tintSlices(frame: Frame, image: Any, structures: Sequence[Any]) -> None:
    node = roles.ensure(frame.volume, SLICES, "vtkMRMLSegmentationNode", "plan")
    with slicer.util.NodeModify(node):
        roles.place(node, frame.volume)
        node.SetReferenceImageGeometryParameterFromVolumeNode(frame.volume)
        for value, structure in enumerate(structures, 1):
            if node.GetSegmentation().GetSegment(structure.segment_id) is None:
                addSegment(node, structure.segment_id, structure, {LABELMAP: slicer.vtkOrientedImageData()})
            setLabelmap(node.GetSegmentation().GetSegment(structure.segment_id), image, value)
        image.Modified()
    node.GetDisplayNode().SetVisibility3D(False)
    node.GetDisplayNode().SetOpacity2DFill(0.3)
