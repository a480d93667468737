"""Volumes, and the plan of an operation."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import numpy as np

from LiverRandomWalkLib.analysis.planner import Planner
from LiverRandomWalkLib.analysis.resection import Resection, resection_of
from LiverRandomWalkLib.analysis.volumetry import Volumetry, measure
from LiverRandomWalkLib.core.errors import InputError
from LiverRandomWalkLib.core.operations import USUAL_MARGIN_MM
from LiverRandomWalkLib.core.plan import Plan, Plane
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.mesh import DISPLAY_MM, Mesh, surface_of
from LiverRandomWalkLib.io.plans import read_plan, write_plan

from ..scene import handles, plans, results, roles, surfaces
from ..scene.frames import Frame
from .workspace import Workspace

#: The normals of the first planes in LPS: sagittal, axial and coronal.
_NORMALS = ((-1, 0, 0), (0, 0, -1), (0, -1, 0))


class Planning:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def volumetry(self) -> Volumetry:
        result, patient = self.workspace.snapshot().result, self.workspace.patient()
        scan = self.workspace.overview().scan
        return self.workspace.cached("volumetry", (result, patient), lambda: measure(scan, result, patient))

    def plan(self) -> Plan:
        """The plan as it stands. A wedge lapses while its lesion is not in the result."""
        setting, node = self.workspace.setting, self.workspace.node(results.RESULT)
        if node is None:
            return Plan()
        numbers = {lesion.number for lesion in self.workspace.snapshot().record.lesions or ()}
        wedges = [wedge for wedge in Plan(wedges=setting("wedges")).wedges if wedge[0] in numbers]
        return Plan(setting("remove"), wedges, tuple(self.planes()), setting("keep"), setting("liver"))

    def setPlan(self, plan: Plan) -> None:
        self.workspace.configure(remove=plan.remove, wedges=plan.wedges, liver=plan.liver, keep=plan.keep or "behind")
        if self.planes() != list(plan.planes):
            for node in self.planeNodes:
                plans.removePlane(self.workspace.volume, node)
            for plane in plan.planes:
                self.addPlane(plane)

    def savePlan(self, path: str, overwrite: bool = False) -> None:
        """For the command line's `--plan`."""
        frame = Frame(self.workspace.volume)
        if not np.allclose(frame.grid.affine, frame.ownGrid.affine, atol=1e-3):
            raise InputError("The CT is under a transform that resizes it, so the plan would not fit its file.")
        write_plan(self.plan(), path, self.workspace.snapshot().record.lesions, overwrite)

    def loadPlan(self, path: str) -> None:
        self.setPlan(read_plan(path, self.workspace.snapshot().record.lesions))

    def setWedge(self, number: int, marginMm: float | None = USUAL_MARGIN_MM) -> None:
        """Cut a wedge around a lesion, or with None no longer."""
        wedges = {**dict(self.plan().wedges), number: marginMm}
        self.workspace.configure(wedges=[wedge for wedge in wedges.items() if wedge[1] is not None])

    @property
    def planeNodes(self) -> list[Any]:
        return roles.findAll(self.workspace.volume, plans.PLANE)

    def planes(self) -> list[Plane]:
        return [plans.planeOf(Frame(self.workspace.volume), node) for node in self.planeNodes if node.GetIsPlaneValid()]

    def addPlane(self, plane: Plane | None = None) -> Any:
        """This plane, or else one through the middle of the liver."""
        snapshot, normal = self.workspace.snapshot(), _NORMALS[len(self.planeNodes) % len(_NORMALS)]
        corners = snapshot.result.segmentation[LIVER].volume.grid.corners()
        plane = plane or Plane(tuple(corners.mean(axis=0)), normal)
        return plans.addPlane(snapshot.frame, plane, 1.2 * float(np.ptp(corners, axis=0).max()))

    def flipLastPlane(self) -> None:
        node = self.planeNodes[-1]
        node.SetNormalWorld([-component for component in node.GetNormalWorld()])

    def removeLastPlane(self) -> None:
        plans.removePlane(self.workspace.volume, self.planeNodes[-1])

    def bendLastPlane(self) -> Any:
        """Swap its own handles for points that bend it. Gives their node."""
        return plans.placeHandles(Frame(self.workspace.volume), self.planeNodes[-1], self.planes()[-1])

    def resection(self) -> Resection:
        """The figures of the plan, and the fate of each lesion."""
        key = self._planner(), self.plan(), self.workspace.patient()
        return self.workspace.cached("resection", key, lambda: resection_of(*key))

    def sideNames(self) -> dict[str, str]:
        """What the part in "front" of the planes and the part "behind" them are called."""
        planner, plan = self._planner(), self.plan()
        return self.workspace.cached("side names", (planner, plan.planes), lambda: planner.side_names(plan))

    def showSheets(self, isOn: bool) -> None:
        """Show the handles of the bent planes, and the sheet of the last of them."""
        volume, bent = self.workspace.volume, None
        for node in self.planeNodes:
            own = plans.handlesOf(volume, node)
            if own is not None:
                bent = plans.planeOf(Frame(volume), node)
                own.SetDisplayVisibility(isOn)
                if isOn and not self.workspace.isDragging:
                    plans.placeHandles(Frame(volume), node, bent)
        if isOn and bent is not None:
            frame, border = Frame(volume), bent.border()
            drawn = border, frame.key, self.workspace.node(plans.SHEET)
            self.workspace.cached("sheet", drawn, lambda: handles.drawSurface(frame, border, plans.SHEET))
        for model in roles.findAll(volume, plans.SHEET):
            model.SetDisplayVisibility(isOn and bent is not None)

    def showSides(self) -> None:
        """Colour what stays and what goes, in the slices and in 3D."""
        workspace, planner = self.workspace, self._planner()
        colouring, outcome = self._colouring(), planner.outcome(self.plan())
        workspace.cached("sides", (colouring, outcome), lambda: colouring.show(outcome))
        surfaces.showOnly(workspace.volume, plans.SIDES)

    def preparations(self, withColours: bool) -> Iterator[object]:
        """What any plan on this result needs, in steps that are each short."""
        yield self.workspace.snapshot().result
        yield self._planner()
        yield self._planner().supply
        if withColours:
            yield self._mesh()
            yield self._colouring()

    def _mesh(self) -> Mesh:
        planner = self._planner()
        return self.workspace.cached("mesh", planner, lambda: surface_of(planner.liver, DISPLAY_MM))

    def _colouring(self) -> plans.Colouring:
        frame, planner = self.workspace.snapshot().frame, self._planner()
        key = planner, roles.ensure(frame.volume, plans.SIDES, "vtkMRMLModelNode", "resection")
        return self.workspace.cached("colouring", key, lambda: plans.Colouring(frame, self._mesh(), planner.surface))

    def _planner(self) -> Planner:
        result = self.workspace.snapshot().result
        return self.workspace.cached("planner", result, lambda: Planner(result))
