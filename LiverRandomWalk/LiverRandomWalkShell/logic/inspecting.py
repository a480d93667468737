"""Showing why the method decided as it did, and how the result differs from another."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
import vtk

from LiverRandomWalkLib.core import palette
from LiverRandomWalkLib.core.labels import liver_of
from LiverRandomWalkLib.workflows.service.messages import Message

from ..scene import results, roles, surfaces, views
from ..scene.frames import SWAP, Frame, apply
from .measuring import Measuring
from .segmenting import EXPLANATIONS

DISTANCE = "Surface distance (mm)"


class Inspecting(Measuring):
    def showExplanation(self, role: str, visible: bool = True, wait: bool = True) -> Any:
        """Show or hide one of `EXPLANATIONS`. Gives its node."""

        def fill(frame: Frame, request: Message) -> None:
            request.values["options"] = self._seedOptions()

        def finish(frame: Frame, reply: Message) -> Any:
            roles.remove(frame.volume, *EXPLANATIONS)
            _addExplanations(frame, reply)
            return self.showExplanation(role, visible)

        if visible and not all(roles.find(self.volume, name) for name in EXPLANATIONS):
            return self._run("explain", fill, finish, wait)
        node = roles.find(self.volume, role)
        if role == "Probability":
            views.showInSlices(self.volume, node if visible else None)
        elif node is not None:
            node.SetDisplayVisibility(visible)
        return node

    def isShown(self, role: str) -> bool:
        node = roles.find(self.volume, role)
        if node is not None and role == "Probability":
            return any(
                view.GetForegroundVolumeID() == node.GetID()
                for view in slicer.util.getNodesByClass("vtkMRMLSliceCompositeNode")
            )
        return node is not None and bool(node.GetDisplayVisibility())

    def showModel(self, role: str | None) -> None:
        """Show the distance map or the resection in 3D, or with None the plain result: their surfaces coincide."""
        for name in ("Distance", "Sides"):
            for node in roles.findAll(self.volume, name):
                for index in range(node.GetNumberOfDisplayNodes()):  # the legend is one of them
                    node.GetNthDisplayNode(index).SetVisibility(name == role)
        if self.resultNode is not None:
            self.resultNode.GetDisplayNode().SetVisibility3D(role is None)

    def compare(self, reference: Any = None, segmentId: str = "", wait: bool = True) -> Any:
        """Compare with a segmentation node, or with the result before editing. Gives the `Metrics`."""

        def fill(frame: Frame, request: Message) -> None:
            request.put_volume("result", liver_of(self.snapshot().labels))
            request.values["options"] = self._seedOptions()
            if reference is not None:
                request.put_volume("reference", results.referenceOf(reference, frame, segmentId))

        def finish(frame: Frame, reply: Message) -> Any:
            from LiverRandomWalkLib.measurement.metrics import Metrics

            metrics = Metrics(**reply.values["metrics"])
            _addTable(frame, metrics.rows())
            _addMap(frame, reply)
            _addHistogram(frame, reply)
            self.showModel("Distance")
            return metrics

        return self._run("compare", fill, finish, wait)


def _addExplanations(frame: Frame, reply: Message) -> None:
    volume, probability = frame.volume, reply.volume("probability")
    image = roles.create(volume, "Probability", "vtkMRMLScalarVolumeNode", "liver probability")
    image.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(frame.toLocal @ probability.grid.affine @ SWAP))
    slicer.util.updateVolumeFromArray(
        image, probability.voxels if probability.voxels.size else np.zeros((1, 1, 1), np.float32)
    )
    image.GetDisplayNode().SetAutoWindowLevel(False)
    image.GetDisplayNode().SetWindowLevelMinMax(0, 1)
    dome = roles.create(volume, "Dome", "vtkMRMLMarkupsFiducialNode", "dome")
    if reply.values["dome"]:
        dome.AddControlPoint(vtk.vtkVector3d(*apply(frame.toLocal, reply.values["dome"]).tolist()), "Dome")
    dome.SetLocked(True)
    cage = roles.create(volume, "Cage", "vtkMRMLModelNode", "rib cage")
    cage.SetAndObservePolyData(surfaces.polyDataOf(reply.mesh("cage"), frame))
    cage.GetDisplayNode().SetColor(0.95, 0.85, 0.55)
    cage.GetDisplayNode().SetOpacity(0.25)
    cage.GetDisplayNode().SetVisibility2D(True)
    for node in (dome, cage):
        node.SetDisplayVisibility(False)


def _addTable(frame: Frame, rows: list[tuple[str, str]]) -> None:
    table = roles.ensure(frame.volume, "Metrics", "vtkMRMLTableNode", "metrics")
    table.RemoveAllColumns()
    for name, cells in zip(("Metric", "Value"), zip(*rows)):
        column = vtk.vtkStringArray()
        column.SetName(name)
        for cell in cells:
            column.InsertNextValue(cell)
        table.AddColumn(column)
    table.SetLocked(True)


def _addMap(frame: Frame, reply: Message) -> None:
    model = roles.ensure(frame.volume, "Distance", "vtkMRMLModelNode", "surface distance")
    model.SetAndObservePolyData(surfaces.polyDataOf(reply.mesh("surface"), frame))
    surfaces.paint(model, DISTANCE, reply.arrays["mm"], palette.DISTANCE_STOPS)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(model)
    legend.SetTitleText("mm")
    legend.SetLabelFormat("%.1f")


def _addHistogram(frame: Frame, reply: Message) -> None:
    volume, share = frame.volume, "Share of the surface (%)"
    table = roles.ensure(volume, "Histogram", "vtkMRMLTableNode", "distance histogram")
    slicer.util.updateTableFromArray(table, [reply.arrays["centres"], reply.arrays["percent"]], [DISTANCE, share])
    series = roles.ensure(volume, "Series", "vtkMRMLPlotSeriesNode", "distances")
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetXColumnName(DISTANCE)
    series.SetYColumnName(share)
    series.SetPlotType(series.PlotTypeScatterBar)
    chart = roles.ensure(volume, "Chart", "vtkMRMLPlotChartNode", "distance plot")
    chart.SetAndObservePlotSeriesNodeID(series.GetID())
    chart.SetXAxisTitle(DISTANCE)
    chart.SetYAxisTitle(share)
    chart.SetLegendVisibility(False)
    slicer.modules.plots.logic().ShowChartInLayout(chart)
