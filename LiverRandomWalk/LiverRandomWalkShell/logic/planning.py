"""Resection planes."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import slicer
import vtk

from LiverRandomWalkLib.core import palette
from LiverRandomWalkLib.core.planes import Plane, front_depth_mm

from ..scene import results, roles, surfaces
from ..scene.frames import Frame, apply
from .inspecting import Inspecting

if TYPE_CHECKING:
    from LiverRandomWalkLib.measurement.resection import Resection

_SIDES = "Resection: blue stays"


class Planning(Inspecting):
    @property
    def planeNodes(self) -> list[Any]:
        return roles.findAll(self.volume, "Plane")

    def addPlane(self) -> Any:
        """A plane through the middle of the liver: first sagittal, then axial, then coronal."""
        snapshot = self.snapshot()
        low, high = snapshot.frame.worldBounds(snapshot.labels.grid)
        normal = ((1, 0, 0), (0, 0, -1), (0, 1, 0))[len(self.planeNodes) % 3]
        node = roles.create(self.volume, "Plane", "vtkMRMLMarkupsPlaneNode", "plane")
        node.SetPlaneType(node.PlaneTypePointNormal)
        node.SetCenterWorld(((low + high) / 2).tolist())
        node.SetNormalWorld(normal)
        node.SetSize(*[1.2 * float((high - low).max())] * 2)
        display = node.GetDisplayNode()
        display.SetHandlesInteractive(True)
        display.SetTranslationHandleVisibility(True)
        display.SetRotationHandleVisibility(True)
        display.SetScaleHandleVisibility(False)  # the cut has no edges
        display.SetPropertiesLabelVisibility(False)
        display.SetFillOpacity(0.15)
        return node

    def flipPlane(self, node: Any) -> None:
        node.SetNormalWorld([-component for component in node.GetNormalWorld()])

    def planes(self) -> list[Plane]:
        frame = Frame(self.volume)
        return [
            Plane(
                tuple(apply(frame.fromWorld, node.GetCenterWorld()).tolist()),
                tuple((frame.toWorld[:3, :3].T @ node.GetNormalWorld()).tolist()),
            )
            for node in self.planeNodes
            if node.GetIsPlaneValid()
        ]

    def resection(self) -> Resection:
        """The figures for the planes as they lie now, and the side in the setting `keep`."""
        return self.snapshot().cutter.cut(self.planes(), self.setting("keep"), self.patient())

    def showSides(self, resection: Resection) -> Any:
        """Colour the liver by the side that each part lies on."""
        snapshot = self.snapshot()
        model = roles.ensure(self.volume, "Sides", "vtkMRMLModelNode", "resection")
        if roles.stored(model, "Of") != repr(snapshot.key):
            surface = vtk.vtkPolyData()
            snapshot.node.CreateClosedSurfaceRepresentation()
            snapshot.node.GetClosedSurfaceRepresentation(results.LIVER_ID, surface)
            model.SetAndObservePolyData(surface)
            model.GetDisplayNode().SetVisibility2D(True)
            model.GetDisplayNode().SetSliceIntersectionThickness(3)
            roles.store(model, "Of", repr(snapshot.key))
        depth = front_depth_mm(self.planes(), apply(snapshot.frame.fromLocal, slicer.util.arrayFromModelPoints(model)))
        stops = ((-0.3, palette.GOES), (0.3, palette.STAYS))
        surfaces.paint(model, _SIDES, np.where(resection.front_stays, depth, -depth), stops)
        model.GetDisplayNode().SetInterpolation(model.GetDisplayNode().PhongInterpolation)
        self.showModel("Sides")
        return model
