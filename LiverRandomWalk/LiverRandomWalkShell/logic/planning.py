"""Volumes, lesions and resection planes."""

from __future__ import annotations

from typing import Any

import slicer
import vtk

from LiverRandomWalkLib.analysis.cuts import GOES_COLOUR, STAYS_COLOUR, PlaneCut
from LiverRandomWalkLib.analysis.resection import Planner, Resection
from LiverRandomWalkLib.analysis.volumetry import Volumetry, measure
from LiverRandomWalkLib.core.grid import Plane
from LiverRandomWalkLib.core.structures import LIVER

from ..scene import results, roles, surfaces
from ..scene.frames import Frame, apply
from .workspace import Workspace

#: The normals of the first planes in RAS: sagittal, axial and coronal.
_NORMALS = ((1, 0, 0), (0, 0, -1), (0, 1, 0))


class Planning:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def volumetry(self) -> Volumetry:
        result, patient = self.workspace.snapshot().result, self.workspace.patient()
        scan = self.workspace.overview().scan
        return self.workspace.cached("volumetry", (result, patient), lambda: measure(scan, result, patient))

    def acceptLesions(self) -> None:
        """Count every candidate as a lesion."""
        snapshot = self.workspace.snapshot()
        results.storeRecord(snapshot.node, snapshot.record.with_lesions_accepted())
        roles.store(snapshot.node, "Painted", [])
        self.workspace.notify()

    @property
    def planeNodes(self) -> list[Any]:
        return roles.findAll(self.workspace.volume, "Plane")

    def addPlane(self) -> Any:
        """A plane through the middle of the liver."""
        snapshot, normal = self.workspace.snapshot(), _NORMALS[len(self.planeNodes) % len(_NORMALS)]
        corners = apply(snapshot.frame.toWorld, snapshot.result.segmentation[LIVER].volume.grid.corners())
        node = roles.create(self.workspace.volume, "Plane", "vtkMRMLMarkupsPlaneNode", "plane")
        node.SetPlaneType(node.PlaneTypePointNormal)
        node.SetCenterWorld(corners.mean(axis=0).tolist())
        node.SetNormalWorld(normal)
        node.SetSize(*[1.2 * float((corners.max(axis=0) - corners.min(axis=0)).max())] * 2)
        display = node.GetDisplayNode()
        display.SetHandlesInteractive(True)
        display.SetTranslationHandleVisibility(True)
        display.SetRotationHandleVisibility(True)
        display.SetScaleHandleVisibility(False)  # the cut has no edges
        display.SetPropertiesLabelVisibility(False)
        display.SetFillOpacity(0.15)
        return node

    def flipLastPlane(self) -> None:
        node = self.planeNodes[-1]
        node.SetNormalWorld([-component for component in node.GetNormalWorld()])

    def removeLastPlane(self) -> None:
        slicer.mrmlScene.RemoveNode(self.planeNodes[-1])

    def planes(self) -> list[Plane]:
        frame, planes = Frame(self.workspace.volume), []
        for node in (node for node in self.planeNodes if node.GetIsPlaneValid()):
            point = apply(frame.fromWorld, node.GetCenterWorld())
            normal = frame.toWorld[:3, :3].T @ node.GetNormalWorld()
            planes.append(Plane(tuple(point.tolist()), tuple(normal.tolist())))
        return planes

    def resection(self) -> Resection:
        """The figures for the planes as they lie now, and the side in the setting `keep`."""
        return self._planner().resection(self._cut(), self.workspace.patient())

    def showSides(self) -> None:
        """Colour the liver by the side that each part lies on."""
        snapshot, cut = self.workspace.snapshot(), self._cut()
        model = roles.ensure(self.workspace.volume, "Sides", "vtkMRMLModelNode", "resection")

        def takeSurface() -> None:
            surface = vtk.vtkPolyData()
            snapshot.node.CreateClosedSurfaceRepresentation()
            snapshot.node.GetClosedSurfaceRepresentation(LIVER.segment_id, surface)
            model.SetAndObservePolyData(surface)
            model.GetDisplayNode().SetVisibility2D(True)
            model.GetDisplayNode().SetSliceIntersectionThickness(3)
            model.GetDisplayNode().SetInterpolation(model.GetDisplayNode().PhongInterpolation)

        self.workspace.cached("sides", (snapshot, model), takeSurface)
        staysMm = -cut.depth_mm(snapshot.frame.fromLocal(slicer.util.arrayFromModelPoints(model)))
        surfaces.paint(model, "Resection: blue stays", staysMm, ((-0.3, GOES_COLOUR), (0.3, STAYS_COLOUR)))
        surfaces.showOnly(self.workspace.volume, "Sides")

    def _planner(self) -> Planner:
        result = self.workspace.snapshot().result
        return self.workspace.cached("planner", result, lambda: Planner(result))

    def _cut(self) -> PlaneCut:
        key = self.workspace.setting("keep"), self.planes(), self._planner().liver
        return self.workspace.cached("cut", key, lambda: PlaneCut.keeping(*key))
