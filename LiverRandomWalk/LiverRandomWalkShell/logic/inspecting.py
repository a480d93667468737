"""Showing why the method decided as it did, and how the result differs from another."""

from __future__ import annotations

from typing import Any

import numpy as np
import slicer
import vtk

from LiverRandomWalkLib.analysis.metrics import Metrics
from LiverRandomWalkLib.analysis.surface_distance import DISTANCE_COLOURS
from LiverRandomWalkLib.core.structures import LIVER
from LiverRandomWalkLib.imaging.resample import resample
from LiverRandomWalkLib.service.requests import Compare, Compared, Explain, Explanation

from ..scene import results, roles, surfaces, views
from ..scene.frames import RAS_TO_LPS, SWAP, Frame
from ..worker import Job
from .workspace import Workspace

EXPLANATIONS = ("Probability", "Dome", "Cage")
#: The nodes of a comparison, which go when the result changes.
COMPARISON = ("Distance", "Metrics", "Chart", "Series", "Histogram")
_DISTANCE = "Surface distance (mm)"


class Inspecting:
    def __init__(self, workspace: Workspace) -> None:
        self.workspace = workspace

    def showExplanation(self, role: str, visible: bool) -> None:
        """Show or hide one of `EXPLANATIONS`. The first time, it appears when the worker has made it."""

        def finish(frame: Frame, reply: Explanation) -> None:
            removeExplanations(frame.volume)
            _addExplanations(frame, reply)
            self.showExplanation(role, visible)

        node = self.workspace.node(role)
        if role == "Probability" and node is not None and node.GetImageData() is None:
            node = None  # Slicer 5.8 saves no file for a hidden volume
        if visible and node is None:
            self.workspace.run(lambda frame: Explain(self.workspace.source()), finish)
        elif node is not None and role == "Probability":
            views.showOverlay(node, visible)
        elif node is not None:
            node.SetDisplayVisibility(visible)

    def isShown(self, role: str) -> bool:
        node = self.workspace.node(role)
        if node is None:
            return False
        return views.isOverlay(node) if role == "Probability" else bool(node.GetDisplayVisibility())

    def compare(self, reference: Any = None, segmentId: str = "") -> Job[Metrics]:
        """Compare with a segmentation node, or with the result before editing."""

        def ask(frame: Frame) -> Compare:
            other = self.workspace.source() if reference is None else results.referenceOf(reference, frame, segmentId)
            return Compare(self.workspace.snapshot().result.segmentation[LIVER], other)

        def finish(frame: Frame, reply: Compared) -> Metrics:
            _addTable(frame, reply.metrics.rows())
            _addMap(frame, reply)
            _addHistogram(frame, reply)
            surfaces.showOnly(frame.volume, "Distance")
            return reply.metrics

        return self.workspace.run(ask, finish)


def removeExplanations(volume: Any) -> None:
    for image in roles.findAll(volume, "Probability"):
        views.showOverlay(image, False)
    roles.remove(volume, *EXPLANATIONS)


def _addExplanations(frame: Frame, reply: Explanation) -> None:
    volume, probability = frame.volume, reply.probability_image
    toLocal = frame.toLocalMatrix @ probability.grid.affine @ SWAP
    if frame.grid.slice_coordinates is not None and probability.voxels.size:  # only the scan's slices have a place
        box = frame.grid.box_around(probability.grid.corners())
        probability = resample(probability, frame.grid.crop(box))
        toLocal = RAS_TO_LPS @ frame.localGrid.crop(box).affine @ SWAP
    image = roles.create(volume, "Probability", "vtkMRMLScalarVolumeNode", "liver probability", hidden=True)
    image.SetIJKToRASMatrix(slicer.util.vtkMatrixFromArray(toLocal))
    slicer.util.updateVolumeFromArray(image, probability.voxels if probability.voxels.size else np.zeros((1, 1, 1)))
    image.GetDisplayNode().SetAutoWindowLevel(False)
    image.GetDisplayNode().SetWindowLevelMinMax(0, 1)
    dome = roles.create(volume, "Dome", "vtkMRMLMarkupsFiducialNode", "dome")
    if reply.dome is not None:
        dome.AddControlPoint(vtk.vtkVector3d(*frame.toLocal(reply.dome[None])[0].tolist()), "Dome")
    dome.SetLocked(True)
    cage = roles.create(volume, "Cage", "vtkMRMLModelNode", "rib cage")
    cage.SetAndObservePolyData(surfaces.polyDataOf(reply.rib_cage, frame))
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


def _addMap(frame: Frame, reply: Compared) -> None:
    model = roles.ensure(frame.volume, "Distance", "vtkMRMLModelNode", "surface distance")
    model.SetAndObservePolyData(surfaces.polyDataOf(reply.surface, frame))
    surfaces.paint(model, _DISTANCE, reply.distances_mm, DISTANCE_COLOURS)
    legend = slicer.vtkSlicerColorLogic.AddDefaultColorLegendDisplayNode(model)
    legend.SetTitleText("mm")
    legend.SetLabelFormat("%.1f")


def _addHistogram(frame: Frame, reply: Compared) -> None:
    volume, share = frame.volume, "Share of the surface (%)"
    table = roles.ensure(volume, "Histogram", "vtkMRMLTableNode", "distance histogram")
    slicer.util.updateTableFromArray(table, list(reply.histogram), [_DISTANCE, share])
    series = roles.ensure(volume, "Series", "vtkMRMLPlotSeriesNode", "distances")
    series.SetAndObserveTableNodeID(table.GetID())
    series.SetXColumnName(_DISTANCE)
    series.SetYColumnName(share)
    series.SetPlotType(series.PlotTypeScatterBar)
    chart = roles.ensure(volume, "Chart", "vtkMRMLPlotChartNode", "distance plot")
    chart.SetAndObservePlotSeriesNodeID(series.GetID())
    chart.SetXAxisTitle(_DISTANCE)
    chart.SetYAxisTitle(share)
    chart.SetLegendVisibility(False)
    views.showChart(chart)
